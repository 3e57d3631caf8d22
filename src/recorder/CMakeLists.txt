scorch_module(recorder USES capture counters elf LIBS lib::absl)
