find_package(Threads REQUIRED)
scorch_module(base LIBS Threads::Threads)
set_source_files_properties(safe_text.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

# The counting library prints nothing, so a project that wants only that does without utfcpp.
if(NOT SCORCH_PROGRAM)
  set_source_files_properties(safe_text.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
find_path(SCORCH_FMT_HEADERS fmt/format.h)
if(NOT SCORCH_FMT_HEADERS)
  message(FATAL_ERROR "fmt's headers were not found: install libfmt-dev, or set SCORCH_FMT_HEADERS")
endif()
target_include_directories(scorch_base SYSTEM PUBLIC $<BUILD_INTERFACE:${SCORCH_FMT_HEADERS}>)
