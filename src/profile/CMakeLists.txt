scorch_module(profile USES base LIBS lib::absl lib::iberty lib::zstd)
