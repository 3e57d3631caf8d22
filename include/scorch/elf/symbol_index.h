#pragma once

#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "scorch/elf/elf_file.h"

namespace scorch::elf {

struct Symbol {
  uint64_t start = 0;  // image addresses
  uint64_t end = 0;
  const char* name = nullptr;  // as the linker spells it; a PLT stub's ends in "@plt"
  uint8_t rank = 0;            // among aliases, the lowest is shown
  bool sized = true;           // otherwise `end` is only where the next symbol starts
  bool tied = false;  // an alias has as good a claim, as when a linker has merged identical functions
  bool weak = false;
  uint32_t file = 0;  // for file_of()
};

// The code symbols of a binary, by address.
class SymbolIndex {
 public:
  // `others` hold more symbols for the same binary. Names are borrowed from all of the files.
  explicit SymbolIndex(const ElfFile& binary, std::span<const ElfFile> others = {});

  // The symbol that covers the address, or null.
  const Symbol* find(ImageAddr address) const;

  // If several functions have become this one, as when a linker folds identical code: the symbols of all.
  std::span<const char* const> sharers_of(const Symbol& symbol) const;
  // The source file of a function that is local to it, or else empty. For one thread at a time.
  std::string_view file_of(const Symbol& symbol) const;

 private:
  void note_sharers(std::span<Symbol> aliases);
  void add_table(const ElfFile& file, const Section& table);
  void merge();
  void add_plt_stubs(const ElfFile& binary);

  std::vector<Symbol> symbols_;
  std::deque<std::string> stub_names_;
  bool linker_may_fold_ = false;
  std::unordered_map<uint64_t, std::vector<const char*>> sharers_;  // by address
  std::vector<const char*> files_{""};
  mutable std::optional<std::unordered_set<std::string_view>> shared_c_names_;  // not local to a file
};

}  // namespace scorch::elf
