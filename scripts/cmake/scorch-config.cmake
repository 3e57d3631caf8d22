# Read by find_package(scorch), which gives the target scorch::counters.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/scorch-targets.cmake)
