# How a module, its tests and its fuzz targets are declared.

function(scorch_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                         $<$<BOOL:${SCORCH_WERROR}>:-Werror>)
endfunction()

# scorch_module(NAME [USES modules...] [LIBS libraries...])
# Makes scorch_NAME from every .cpp file below the current folder.
function(scorch_module name)
  cmake_parse_arguments(ARG "" "" "USES;LIBS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(scorch_${name} STATIC ${sources})
  list(TRANSFORM ARG_USES PREPEND scorch_)
  target_link_libraries(scorch_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LIBS})
  target_include_directories(scorch_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(scorch_${name} PUBLIC cxx_std_20)
  target_compile_options(scorch_${name} PRIVATE -ffunction-sections -fdata-sections)
  scorch_warnings(scorch_${name})
  # Whatever links a module is sanitized with it. The programs that tests profile link none, and stay plain.
  if(SCORCH_SANITIZE)
    target_compile_options(scorch_${name} PUBLIC -fsanitize=${SCORCH_SANITIZE} -fno-sanitize-recover=all
                           -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/scripts/cmake/sanitizer-ignore.txt)
    target_link_options(scorch_${name} PUBLIC -fsanitize=${SCORCH_SANITIZE})
  endif()
endfunction()

# scorch_embed(TARGET NAME FILE): `#include "NAME.inc"` in TARGET gives FILE's text as a string literal.
function(scorch_embed target name file)
  get_filename_component(file ${file} ABSOLUTE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# scorch_test(NAME [MODULE module] [LIBS libraries...] [NEEDS targets...] [SERIAL])
# Makes NAME_test from the *_test.cpp files in the current folder. It links all of MODULE and only what
# that may use, so a dependency in the wrong direction fails the build. SERIAL is for tests that sample.
function(scorch_test name)
  cmake_parse_arguments(ARG "SERIAL" "MODULE" "LIBS;NEEDS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "_fuzz\\.cpp$")
  add_executable(${name}_test ${sources})
  if(ARG_MODULE)
    target_link_libraries(${name}_test PRIVATE -Wl,--whole-archive $<TARGET_FILE:scorch_${ARG_MODULE}>
                          -Wl,--no-whole-archive scorch_${ARG_MODULE})
    get_target_property(module_dir scorch_${ARG_MODULE} SOURCE_DIR)
    target_include_directories(${name}_test PRIVATE ${module_dir})
  endif()
  target_link_libraries(${name}_test PRIVATE test_support ${ARG_LIBS} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE -O0 -g0)
  scorch_warnings(${name}_test)
  if(ARG_NEEDS)
    add_dependencies(${name}_test ${ARG_NEEDS})
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 180 RUN_SERIAL ${ARG_SERIAL})
endfunction()

# scorch_test_again(NAME SAMPLER PATTERNS...): runs those of NAME's tests once more, recording with that sampler.
# Left alone, a test records with BPF as root and with perf events as an ordinary user.
function(scorch_test_again name sampler)
  list(JOIN ARGN ":" filter)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}.${sampler}. TEST_FILTER ${filter} DISCOVERY_MODE PRE_TEST
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 180 RUN_SERIAL TRUE ENVIRONMENT SCORCH_TEST_SAMPLER=${sampler})
endfunction()

# scorch_fuzz(NAME MODULE): makes NAME_fuzz from NAME_fuzz.cpp. Without SCORCH_FUZZ it is a test that
# replays the files in corpus/NAME.
function(scorch_fuzz name module)
  add_executable(${name}_fuzz ${name}_fuzz.cpp)
  target_link_libraries(${name}_fuzz PRIVATE scorch_${module})
  get_target_property(module_dir scorch_${module} SOURCE_DIR)
  target_include_directories(${name}_fuzz PRIVATE ${module_dir})
  scorch_warnings(${name}_fuzz)
  set_property(GLOBAL APPEND PROPERTY SCORCH_FUZZ_TARGETS ${name}_fuzz)
  if(SCORCH_FUZZ)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_compile_options(${name}_fuzz PRIVATE -O0 -g0)
    target_link_libraries(${name}_fuzz PRIVATE fuzz_replay)
    add_test(NAME fuzz.${name} COMMAND ${name}_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endfunction()
