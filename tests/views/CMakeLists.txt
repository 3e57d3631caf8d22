scorch_test(views MODULE views)
