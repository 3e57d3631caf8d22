scorch_test(store MODULE store NEEDS scorch subject SERIAL)
scorch_fuzz(answers store)
