scorch_module(runtimes USES elf LIBS lib::absl)
