# Everything but main, which src/reference replaces to describe the commands.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(scorch_cli OBJECT ${sources})
set(uses base profile perf counters metrics elf capture recorder resolve load pipeline analysis views exporters)
list(TRANSFORM uses PREPEND scorch_)
target_link_libraries(scorch_cli PUBLIC ${uses} lib::absl)
target_compile_definitions(scorch_cli PUBLIC SCORCH_VERSION="${PROJECT_VERSION}")
target_link_options(scorch_cli INTERFACE -Wl,--gc-sections -Wl,--as-needed
                    "$<IF:$<BOOL:${SCORCH_STATIC}>,-static,-static-libstdc++;-static-libgcc>")
scorch_warnings(scorch_cli)

add_executable(scorch main.cpp)
set_target_properties(scorch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(scorch PRIVATE scorch_cli)
scorch_warnings(scorch)
