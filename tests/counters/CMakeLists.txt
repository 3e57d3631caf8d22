# The manual's example, built as a user would build it.
set(manual ${PROJECT_SOURCE_DIR}/docs/library.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} text)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${text}")
file(CONFIGURE OUTPUT library_example.cpp CONTENT "@CMAKE_MATCH_1@" @ONLY)
add_executable(library_example ${CMAKE_CURRENT_BINARY_DIR}/library_example.cpp)
target_link_libraries(library_example PRIVATE scorch::counters)
scorch_warnings(library_example)

scorch_test(counters MODULE counters NEEDS library_example SERIAL)
