scorch_test(importers MODULE importers LIBS rapidcheck lib::zstd)
scorch_fuzz(folded importers)
scorch_fuzz(perf_script importers)
scorch_fuzz(perf_data importers)
