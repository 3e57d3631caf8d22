scorch_module(counters USES perf)
add_library(scorch::counters ALIAS scorch_counters)
# Users may link it into a shared library.
set_target_properties(scorch_base scorch_perf scorch_counters PROPERTIES POSITION_INDEPENDENT_CODE ON)
