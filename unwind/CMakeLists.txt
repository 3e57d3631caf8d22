scorch_library(unwind-${CMAKE_SYSTEM_PROCESSOR} STATIC NEEDS lib::lzma lib::z)
scorch_module(unwind USES elf LIBS lib::dw lib::absl lib::iberty lib::capstone lib::unwind-${CMAKE_SYSTEM_PROCESSOR})
# Debian's libunwind.a is not position-independent, and relocating Capstone's tables would slow every start.
target_link_options(scorch_unwind INTERFACE -no-pie)
