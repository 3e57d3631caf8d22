scorch_test(profile MODULE profile)
