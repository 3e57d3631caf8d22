#pragma once

#include <span>

#include "scorch/elf/elf_file.h"

namespace scorch::unwind {

struct GoFunction {
  std::string name;
  uint64_t start = 0, end = 0;  // image addresses
  uint64_t frame_bytes = 0;     // after its prologue, without the return address
  bool switches_stack = false;
};

// The functions of a Go binary that have one of the names. Empty for any other binary. Throws Error.
std::vector<GoFunction> find_go_functions(const elf::ElfFile& binary,
                                          std::span<const std::string_view> names);

}  // namespace scorch::unwind
