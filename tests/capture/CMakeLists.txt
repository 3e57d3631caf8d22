scorch_test(capture MODULE capture LIBS rapidcheck)
scorch_fuzz(capture capture)
