# Compiles the BPF programs. Including NAME.bpf.o.h embeds one.

find_program(SCORCH_CLANG clang)
find_path(SCORCH_BPF_HEADERS bpf/bpf_helpers.h)
find_path(SCORCH_KERNEL_ARCH_HEADERS asm/types.h HINTS ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} NO_CMAKE_FIND_ROOT_PATH)
if(NOT SCORCH_CLANG OR NOT SCORCH_BPF_HEADERS)
  message(FATAL_ERROR "clang or libbpf's headers were not found: run scripts/setup")
endif()

set(bpf_arch x86)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(bpf_arch arm64)
endif()

# -g is for the type information that libbpf needs.
function(embed_bpf name)
  set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/program/${name}.bpf.c)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  add_custom_command(
    OUTPUT ${object} ${object}.h
    COMMAND ${SCORCH_CLANG} -target bpf -mcpu=v3 -O2 -g -ffreestanding -fno-stack-protector -Wall
            $<$<BOOL:${SCORCH_WERROR}>:-Werror> -D__TARGET_ARCH_${bpf_arch} -I${PROJECT_SOURCE_DIR}/include
            -idirafter ${SCORCH_BPF_HEADERS} -idirafter ${SCORCH_KERNEL_ARCH_HEADERS}
            -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -MD -MF ${object}.d -c ${source} -o ${object}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOBJECT=${object} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake
    DEPENDS ${source} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake
    DEPFILE ${object}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(scorch_recorder PRIVATE ${object}.h)
endfunction()

embed_bpf(sampler)
embed_bpf(symbols)
target_include_directories(scorch_recorder PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
