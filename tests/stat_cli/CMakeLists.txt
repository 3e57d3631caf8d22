scorch_test(stat_cli NEEDS scorch SERIAL)
