scorch_test(unwind MODULE unwind LIBS lib::absl NEEDS stack_fixtures scorch)
scorch_fuzz(cfi_expression unwind)
scorch_fuzz(jit_map unwind)
scorch_fuzz(go_table unwind)
