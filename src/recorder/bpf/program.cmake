# Compiles the BPF program, which program.cpp embeds.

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
set(bpf_source ${CMAKE_CURRENT_LIST_DIR}/program/sampler.bpf.c)
set(bpf_object ${CMAKE_CURRENT_BINARY_DIR}/sampler.bpf.o)
# -g is for the type information that libbpf needs.
add_custom_command(
  OUTPUT ${bpf_object}
  COMMAND ${SCORCH_CLANG} -target bpf -mcpu=v3 -O2 -g -ffreestanding -fno-stack-protector -Wall
          $<$<BOOL:${SCORCH_WERROR}>:-Werror> -D__TARGET_ARCH_${bpf_arch} -I${PROJECT_SOURCE_DIR}/include
          -idirafter ${SCORCH_BPF_HEADERS} -idirafter ${SCORCH_KERNEL_ARCH_HEADERS}
          -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -MD -MF ${bpf_object}.d -c ${bpf_source} -o ${bpf_object}
  DEPENDS ${bpf_source}
  DEPFILE ${bpf_object}.d
  COMMAND_EXPAND_LISTS VERBATIM)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/program.cpp PROPERTIES OBJECT_DEPENDS ${bpf_object}
                            COMPILE_DEFINITIONS SCORCH_BPF_OBJECT="${bpf_object}")
