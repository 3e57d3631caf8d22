# A project that uses the counting library: installed, or fetched from the repository SCORCH_URL.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(SCORCH_URL)
  include(FetchContent)
  FetchContent_Declare(scorch GIT_REPOSITORY ${SCORCH_URL} GIT_TAG main)
  FetchContent_MakeAvailable(scorch)
else()
  find_package(scorch 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE scorch::counters)

add_library(plugin SHARED consumer.cpp)
target_link_libraries(plugin PRIVATE scorch::counters)
