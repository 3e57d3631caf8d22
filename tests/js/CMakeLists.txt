foreach(name flame speedscope firefox)
  add_test(NAME js.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${name} $<TARGET_FILE:scorch>)
  set_tests_properties(js.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180)
endforeach()
