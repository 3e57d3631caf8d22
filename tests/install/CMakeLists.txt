scorch_test(install NEEDS scorch scorch_counters)
target_compile_definitions(install_test PRIVATE SCORCH_SANITIZE="${SCORCH_SANITIZE}"
                           SCORCH_STATIC=$<BOOL:${SCORCH_STATIC}>)
if(TARGET reference)
  add_dependencies(install_test reference)
endif()
