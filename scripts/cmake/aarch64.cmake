# A toolchain file for cross-building with Debian's g++-aarch64-linux-gnu. SCORCH_SYSROOT is a folder of
# unpacked arm64 -dev packages, as scripts/vm/fetch makes; the C and C++ runtimes come with the compiler.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SCORCH_SYSROOT)
set(CMAKE_FIND_ROOT_PATH ${SCORCH_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_CXX_FLAGS_INIT
    "-isystem ${SCORCH_SYSROOT}/usr/include -isystem ${SCORCH_SYSROOT}/usr/include/aarch64-linux-gnu -Wno-psabi")
