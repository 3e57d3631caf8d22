scorch_module(recorder USES base)
