scorch_module(resolve USES capture unwind profile LIBS lib::absl)
