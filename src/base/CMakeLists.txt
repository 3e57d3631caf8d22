find_package(Threads REQUIRED)
scorch_module(base LIBS Threads::Threads)
