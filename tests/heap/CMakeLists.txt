scorch_test(heap MODULE heap)
scorch_fuzz(heap_channel heap)
