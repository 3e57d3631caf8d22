scorch_test(resolve MODULE resolve)
