scorch_test(elf MODULE elf NEEDS stack_fixtures)
