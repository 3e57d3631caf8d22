scorch_test(load MODULE load)
