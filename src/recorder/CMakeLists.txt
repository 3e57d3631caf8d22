scorch_module(recorder USES capture heap counters elf LIBS lib::absl lib::bpf)
target_include_directories(scorch_recorder PRIVATE .)
include(bpf/program.cmake)
