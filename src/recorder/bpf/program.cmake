# Compiles the BPF programs, each for the source file that embeds it.

find_program(SCORCH_CLANG clang)
find_path(SCORCH_BPF_HEADERS bpf/bpf_helpers.h)
find_path(SCORCH_KERNEL_ARCH_HEADERS asm/types.h)
if(NOT SCORCH_CLANG OR NOT SCORCH_BPF_HEADERS)
  message(FATAL_ERROR "clang or libbpf's headers were not found: run scripts/setup")
endif()

set(bpf_arch x86)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(bpf_arch arm64)
endif()

# -g is for the type information that libbpf needs.
function(embed_bpf name embedder)
  set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/program/${name}.bpf.c)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${SCORCH_CLANG} -target bpf -mcpu=v3 -O2 -g -ffreestanding -fno-stack-protector -Wall
            $<$<BOOL:${SCORCH_WERROR}>:-Werror> -D__TARGET_ARCH_${bpf_arch} -I${PROJECT_SOURCE_DIR}/include
            -idirafter ${SCORCH_BPF_HEADERS} -idirafter ${SCORCH_KERNEL_ARCH_HEADERS}
            -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  set_source_files_properties(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${embedder} PROPERTIES OBJECT_DEPENDS ${object})
endfunction()

embed_bpf(sampler program.cpp)
embed_bpf(symbols symbol_finder.cpp)
set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/program.cpp ${CMAKE_CURRENT_LIST_DIR}/symbol_finder.cpp APPEND
             PROPERTY COMPILE_DEFINITIONS SCORCH_BPF_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
