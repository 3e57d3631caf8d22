scorch_module(elf USES base LIBS lib::capstone lib::elf lib::deflate lib::zstd lib::lzma ${CMAKE_DL_LIBS})
target_compile_definitions(scorch_elf PRIVATE SCORCH_STATIC=$<BOOL:${SCORCH_STATIC}>)
