scorch_test(docs NEEDS scorch demo)
if(TARGET reference)
  add_dependencies(docs_test reference)
endif()
