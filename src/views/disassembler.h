#pragma once

#include <string>
#include <vector>

#include "scorch/elf/elf_file.h"
#include "scorch/elf/symbol_index.h"

namespace scorch {

struct Instruction {
  uint64_t address = 0;  // in the image
  uint64_t size = 0;
  std::string text;
};

// Covers the range without gaps. Bytes that cannot be decoded become one entry that runs to the next of
// `known_starts`, which is sorted: guessing where x86 code resumes gives plausible nonsense. Throws Error for
// another architecture than x86-64 and aarch64.
std::vector<Instruction> disassemble(const elf::ElfFile& binary, const elf::SymbolIndex& symbols,
                                     uint64_t start, uint64_t end, const std::vector<uint64_t>& known_starts);

}  // namespace scorch
