scorch_module(capture USES base LIBS lib::zstd)
