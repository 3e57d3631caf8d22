scorch_test(exporters MODULE exporters LIBS rapidcheck lib::absl lib::deflate)
