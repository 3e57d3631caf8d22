scorch_test(analysis MODULE analysis LIBS rapidcheck)
