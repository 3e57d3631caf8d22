# The man page and the completions are written by a program, which a cross build can run only in an emulator.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

add_executable(write_reference main.cpp manuals.cpp completions.cpp)
target_include_directories(write_reference PRIVATE ../cli)
target_link_libraries(write_reference PRIVATE scorch_cli lib::absl)
target_compile_options(write_reference PRIVATE -O0 -g0)
scorch_embed(write_reference completion.bash completion.bash)
scorch_warnings(write_reference)

add_custom_command(OUTPUT commands.md scorch.1 scorch.bash _scorch COMMAND write_reference DEPENDS write_reference
                   COMMENT "Writing the command reference, the man page and the completions")
add_custom_target(reference ALL DEPENDS commands.md scorch.1 scorch.bash _scorch)
add_custom_target(update-docs COMMAND ${CMAKE_COMMAND} -E copy commands.md ${PROJECT_SOURCE_DIR}/docs)
add_dependencies(update-docs reference)
