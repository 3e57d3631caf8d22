scorch_test(python MODULE runtimes LIBS lib::absl)
scorch_fuzz(python_state runtimes)
target_link_libraries(python_state_fuzz PRIVATE lib::absl)
