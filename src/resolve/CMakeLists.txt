scorch_module(resolve USES capture heap unwind runtimes profile LIBS lib::absl)
