scorch_test(pipeline MODULE pipeline)
