scorch_test(export_cli LIBS scorch_profile NEEDS scorch)
