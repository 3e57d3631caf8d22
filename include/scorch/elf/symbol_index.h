#pragma once

#include <deque>
#include <span>

#include "scorch/elf/elf_file.h"

namespace scorch::elf {

struct Symbol {
  uint64_t start = 0;  // image addresses
  uint64_t end = 0;
  const char* name = nullptr;  // as the linker spells it; a PLT stub's ends in "@plt"
  uint8_t rank = 0;            // among aliases, the lowest is shown
  bool sized = true;           // otherwise `end` is only where the next symbol starts
  bool tied = false;  // an alias has as good a claim, as when a linker has merged identical functions
};

// The code symbols of a binary, by address.
class SymbolIndex {
 public:
  // `others` hold more symbols for the same binary. Names are borrowed from all of the files.
  explicit SymbolIndex(const ElfFile& binary, std::span<const ElfFile> others = {});

  // The symbol that covers the address, or null.
  const Symbol* find(ImageAddr address) const;

 private:
  void add_table(const ElfFile& file, const Section& table);
  void sort_and_merge();
  void add_plt_stubs(const ElfFile& binary);

  std::vector<Symbol> symbols_;
  std::deque<std::string> stub_names_;
};

}  // namespace scorch::elf
