scorch_test(recorder MODULE recorder)
scorch_fuzz(ring recorder)
