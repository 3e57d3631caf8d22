scorch_test(profile MODULE profile LIBS rapidcheck)
scorch_fuzz(profile_file profile)
