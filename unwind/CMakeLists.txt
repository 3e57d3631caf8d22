scorch_library(unwind-${CMAKE_SYSTEM_PROCESSOR} STATIC NEEDS lib::lzma lib::z)
scorch_module(unwind USES elf LIBS lib::dw lib::absl lib::capstone lib::unwind-${CMAKE_SYSTEM_PROCESSOR})
