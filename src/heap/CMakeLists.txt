# The shim is built without the project's sanitizers, and carried inside the program.
file(GLOB shim_sources CONFIGURE_DEPENDS shim/*.c)
add_library(scorch_heap_shim MODULE ${shim_sources})
set_target_properties(scorch_heap_shim PROPERTIES C_VISIBILITY_PRESET hidden)
target_compile_definitions(scorch_heap_shim PRIVATE _GNU_SOURCE)
# An exception from operator new must be able to pass through it.
target_compile_options(scorch_heap_shim PRIVATE -O2 -g0 -fexceptions -fno-builtin -fno-math-errno
                       -ftls-model=initial-exec)
target_link_options(scorch_heap_shim PRIVATE -Wl,-z,now,-z,defs)
scorch_warnings(scorch_heap_shim)

scorch_module(heap USES capture elf profile LIBS lib::absl)
# Its bytes, as the items of an array.
add_custom_command(
  OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/heap_shim.inc
  COMMAND sh -c "od -An -v -tu1 \"$0\" | sed 's/[0-9][0-9]*/&,/g' > heap_shim.inc" $<TARGET_FILE:scorch_heap_shim>
  DEPENDS scorch_heap_shim
  VERBATIM)
target_sources(scorch_heap PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/heap_shim.inc)
target_include_directories(scorch_heap PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
