add_executable(nested_work programs/nested_work.c)
target_compile_options(nested_work PRIVATE -O1 -g -fno-omit-frame-pointer)
target_link_options(nested_work PRIVATE -Wl,--build-id)
scorch_test(import_cli LIBS scorch_load NEEDS scorch nested_work SERIAL)
