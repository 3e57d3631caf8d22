scorch_module(store USES profile LIBS lib::absl ${CMAKE_DL_LIBS})
target_compile_definitions(scorch_store PRIVATE SCORCH_STATIC=$<BOOL:${SCORCH_STATIC}>)
