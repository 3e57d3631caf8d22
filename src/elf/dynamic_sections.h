#pragma once

#include "scorch/elf/elf_file.h"

namespace scorch::elf {

// For a file without section headers: .dynstr, .dynsym and .gnu.version, found as the loader finds them. They
// follow the null section, and have an index of 0. Empty if there are none, or they are corrupt.
std::vector<Section> dynamic_sections(const ElfFile& file);

}  // namespace scorch::elf
