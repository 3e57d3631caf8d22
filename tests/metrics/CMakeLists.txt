scorch_test(metrics MODULE metrics)
scorch_fuzz(expression metrics)
scorch_fuzz(definitions metrics)
