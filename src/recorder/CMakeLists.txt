scorch_module(recorder USES capture counters elf LIBS lib::absl)
target_include_directories(scorch_recorder PRIVATE .)
