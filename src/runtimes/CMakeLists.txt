scorch_module(runtimes USES capture unwind LIBS lib::absl)
