scorch_module(exporters USES analysis LIBS lib::absl lib::deflate)

# embed_joined(NAME FILES...): `#include "NAME.inc"` gives the files' text in that order. Modules lose their imports and
# exports and share one block, in which a name that two declare is an error.
function(embed_joined name)
  set(text "")
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} part)
    string(APPEND text "\n${part}")
  endforeach()
  if(name MATCHES "\\.js$")
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(REPLACE "\nexport " "\n" text "'use strict';\n{${text}}\n")
  endif()
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endfunction()

target_include_directories(scorch_exporters PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
set(shared dom words names columns palette pattern search search_box address tooltip layout frames flame_view)
list(TRANSFORM shared REPLACE ".+" "web/\\0.js")
embed_joined(viewer.js ${shared} flame/picture.js flame/viewer.js)
embed_joined(viewer.css web/shared.css flame/viewer.css)
set(page data shape weights grouper graph comparison tracks fields model axis activity moments timeline_paint track_list steps summary timeline
    graph_view flame_tab chart chart_tab table function_table source_view functions_tab waits_tab wait_card header selection_bar
    function_bar app)
list(TRANSFORM page REPLACE ".+" "explorer/\\0.js")
embed_joined(explorer.js ${shared} ${page})
embed_joined(explorer.css web/shared.css explorer/colours.css explorer/page.css explorer/timeline.css explorer/views.css)
