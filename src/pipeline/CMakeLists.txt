scorch_module(pipeline USES recorder load store)
