find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/support/CMakeLists.txt$")
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

get_property(fuzz_targets GLOBAL PROPERTY SCORCH_FUZZ_TARGETS)
add_custom_target(fuzzers DEPENDS ${fuzz_targets})
