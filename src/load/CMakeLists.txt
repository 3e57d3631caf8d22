scorch_module(load USES importers resolve LIBS lib::z lib::zstd)
