scorch_module(exporters USES analysis LIBS lib::absl lib::deflate)
foreach(file data.js layout.js frames.js viewer.js viewer.css)
  scorch_embed(scorch_exporters ${file} flame/${file})
endforeach()
