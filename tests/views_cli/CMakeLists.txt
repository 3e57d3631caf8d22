add_executable(two_loops programs/two_loops.c)
target_compile_options(two_loops PRIVATE -O2 -g)
scorch_test(views_cli NEEDS scorch two_loops LIBS util SERIAL)
