scorch_module(counters USES perf)
add_library(scorch::counters ALIAS scorch_counters)
