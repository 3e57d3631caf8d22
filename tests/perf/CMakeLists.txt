scorch_test(perf MODULE perf)
scorch_fuzz(event_names perf)
