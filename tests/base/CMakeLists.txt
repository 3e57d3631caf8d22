scorch_test(base MODULE base)
