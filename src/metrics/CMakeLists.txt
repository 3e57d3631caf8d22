scorch_module(metrics USES counters LIBS lib::pfm lib::re2)

file(GLOB definition_files CONFIGURE_DEPENDS builtin/*.json)
foreach(file IN LISTS definition_files)
  get_filename_component(name ${file} NAME_WE)
  scorch_embed(scorch_metrics ${name} ${file})
  string(APPEND table "{\"${name}\",\n#include \"${name}.inc\"\n},\n")
endforeach()
file(CONFIGURE OUTPUT embedded/builtin_files.inc CONTENT "${table}")

# RapidJSON 1.1 adds to a null pointer before the first push on its stacks.
if(SCORCH_SANITIZE MATCHES undefined)
  set_source_files_properties(definition_file.cpp stat_printer.cpp PROPERTIES
                              COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
