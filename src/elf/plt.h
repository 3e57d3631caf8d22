#pragma once

#include "scorch/elf/elf_file.h"

namespace scorch::elf {

struct PltStub {
  uint64_t start = 0;
  uint64_t end = 0;
  std::string_view target;  // empty for the lazy-binding code, and for an ifunc
  uint64_t picker = 0;      // an ifunc's resolver
};

inline bool is_plt_section(std::string_view name) { return name.starts_with(".plt") || name == ".iplt"; }

// Linkers order stubs as they like, so each is named by the GOT slot that its code jumps through.
std::vector<PltStub> find_plt_stubs(const ElfFile& binary);

}  // namespace scorch::elf
