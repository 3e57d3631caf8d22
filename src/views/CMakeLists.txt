scorch_module(views USES analysis)
