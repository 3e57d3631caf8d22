scorch_module(resolve USES capture unwind runtimes profile LIBS lib::absl)
