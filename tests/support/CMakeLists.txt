add_library(test_support STATIC run.cpp)
target_link_libraries(test_support PUBLIC scorch_base)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
set_source_files_properties(run.cpp PROPERTIES COMPILE_DEFINITIONS
  "SCORCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SCORCH_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
scorch_warnings(test_support)

add_library(fuzz_replay STATIC fuzz_replay.cpp)
target_link_libraries(fuzz_replay PRIVATE scorch_base)
scorch_warnings(fuzz_replay)
