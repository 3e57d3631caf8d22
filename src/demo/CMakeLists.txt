# Built as anyone's program would be: optimised, with debug info and without frame pointers.
add_executable(demo EXCLUDE_FROM_ALL app.cpp)
set_target_properties(demo PROPERTIES OUTPUT_NAME app RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/demo)
target_compile_options(demo PRIVATE -O2 -g -fno-sanitize=all)
target_link_options(demo PRIVATE -fno-sanitize=all)
scorch_warnings(demo)
