scorch_module(importers USES capture perf profile LIBS lib::absl lib::zstd)
