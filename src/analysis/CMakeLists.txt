scorch_module(analysis USES profile LIBS lib::re2 lib::absl)
