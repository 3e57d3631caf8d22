#pragma once

#include "scorch/elf/elf_file.h"

namespace scorch::elf {

struct NamedSymbol {
  std::string_view name;  // borrowed from the file
  ImageAddr address{};
  uint64_t size = 0;
};

// The variables and functions that a 64-bit file defines whose names start with `prefix`: first the exported
// ones, then those of its full table, which repeats them. Each call reads the tables through.
std::vector<NamedSymbol> symbols_starting(const ElfFile& file, std::string_view prefix);

std::optional<NamedSymbol> find_symbol(const ElfFile& file, std::string_view name);

}  // namespace scorch::elf
