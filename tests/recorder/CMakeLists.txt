scorch_test(recorder MODULE recorder)
scorch_fuzz(ring recorder)
target_link_libraries(ring_fuzz PRIVATE scorch_resolve)
