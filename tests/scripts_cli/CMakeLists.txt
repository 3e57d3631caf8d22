scorch_test(scripts_cli LIBS scorch_load NEEDS scorch SERIAL)
