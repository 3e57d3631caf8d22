cmake_minimum_required(VERSION 3.22)
project(scorch VERSION 0.2.0 LANGUAGES C CXX DESCRIPTION "A sampling profiler for Linux")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG" CACHE STRING "Release flags" FORCE)
endif()

option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SCORCH_PROGRAM "Build the scorch program, not only the counting library" ${PROJECT_IS_TOP_LEVEL})
option(SCORCH_STATIC "Link the program statically" OFF)
option(SCORCH_WERROR "Treat warnings as errors" OFF)
option(SCORCH_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)
set(SCORCH_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize= (needs clang)")

include(scripts/cmake/modules.cmake)

set(modules src/base src/perf src/counters)
if(SCORCH_PROGRAM)
  include(scripts/cmake/libraries.cmake)
  list(APPEND modules src/profile src/elf src/capture src/metrics src/runtimes src/heap src/recorder
       unwind src/resolve src/importers src/load src/store src/pipeline src/analysis src/views exporters
       src/cli src/reference src/demo)
endif()
foreach(module IN LISTS modules)
  add_subdirectory(${module})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(scripts/cmake/install.cmake)
endif()

if(SCORCH_PROGRAM AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
