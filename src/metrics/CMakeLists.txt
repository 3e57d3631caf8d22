scorch_module(metrics USES counters LIBS lib::pfm)

file(GLOB definition_files CONFIGURE_DEPENDS builtin/*.json)
foreach(file IN LISTS definition_files)
  get_filename_component(name ${file} NAME_WE)
  scorch_embed(scorch_metrics ${name} ${file})
  string(APPEND table "{\"${name}\",\n#include \"${name}.inc\"\n},\n")
endforeach()
file(CONFIGURE OUTPUT embedded/builtin_files.inc CONTENT "${table}")
