file(GLOB_RECURSE fixture_sources CONFIGURE_DEPENDS fixtures/*)
add_custom_command(OUTPUT fixtures.built DEPENDS ${fixture_sources}
                   COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/build
                   COMMAND ${CMAKE_COMMAND} -E touch fixtures.built COMMENT "Building the Java fixtures")
add_custom_target(java_fixtures DEPENDS fixtures.built)
scorch_test(java MODULE runtimes NEEDS scorch java_fixtures SERIAL)
scorch_fuzz(jvm runtimes)
