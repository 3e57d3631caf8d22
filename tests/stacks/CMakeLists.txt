file(GLOB fixture_sources CONFIGURE_DEPENDS fixtures/*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
add_custom_command(OUTPUT fixtures.built DEPENDS ${fixture_sources}
                   COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/build
                   COMMAND ${CMAKE_COMMAND} -E touch ../fixtures.built
                   WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fixtures COMMENT "Building the stack fixtures")
add_custom_target(stack_fixtures DEPENDS fixtures.built)
scorch_test(stacks LIBS scorch_profile NEEDS scorch stack_fixtures SERIAL)
foreach(sampler perf ptrace)
  scorch_test_again(stacks ${sampler} "Shapes.*gcc_*" "*.AProgramStartedThroughTheLoader*" "*.ALibraryLoadedWhere*")
endforeach()
