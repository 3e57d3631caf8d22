scorch_test(v8 MODULE runtimes LIBS lib::absl)
scorch_fuzz(v8_heap runtimes)
target_link_libraries(v8_heap_fuzz PRIVATE lib::absl)
