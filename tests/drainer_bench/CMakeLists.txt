add_executable(drainer_bench EXCLUDE_FROM_ALL drainer_bench.cpp)
target_include_directories(drainer_bench PRIVATE ../recorder ${PROJECT_SOURCE_DIR}/src/recorder)
target_link_libraries(drainer_bench PRIVATE scorch_recorder scorch_resolve)
scorch_warnings(drainer_bench)
