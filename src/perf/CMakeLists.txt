scorch_module(perf USES base)
