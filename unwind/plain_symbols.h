#pragma once

#include <optional>
#include <span>
#include <string>

#include "scorch/elf/elf_file.h"

namespace scorch::unwind {

// "ledger.books.add" for GNAT's "ledger__books__add". Nothing if it is not of that form.
std::optional<std::string> ada_name(const std::string& symbol);

// Ada's and Fortran's symbols could be C's. Without DWARF, they are known by the run-time library that the
// binary uses.
class PlainSymbols {
 public:
  // Borrows the binary.
  explicit PlainSymbols(const elf::ElfFile& binary) : binary_(binary) {}

  // Nothing unless the source has another name for it.
  std::optional<std::string> source_name(std::string_view symbol);

 private:
  bool mentions(std::optional<bool>& answer, std::string_view prefix);

  const elf::ElfFile& binary_;
  std::optional<bool> has_ada_, has_fortran_;
};

}  // namespace scorch::unwind
