#pragma once

#include "scorch/elf/elf_file.h"
#include "scorch/unwind/module.h"

namespace scorch::unwind {

// Go's own table of functions (.gopclntab, Go 1.16 and later), which survives stripping. It borrows its
// bytes. Every method throws Error where they are corrupt.
class GoTable {
 public:
  // `text_start` is used if the table does not hold its own.
  GoTable(Bytes table, Arch arch, uint64_t text_start);
  // Nothing if the binary is not Go.
  static std::optional<GoTable> find(const elf::ElfFile& binary);

  // All give nothing for code that is not Go's.
  std::optional<uint64_t> entry_of(uint64_t address) const;
  std::optional<Rule> rule_at(uint64_t address) const;
  std::optional<SourceFrame> frame_at(uint64_t address) const;

 private:
  struct Function;
  std::optional<Function> function_at(uint64_t address) const;
  std::optional<int32_t> value_at(uint32_t table_offset, uint64_t entry, uint64_t address) const;

  Arch arch_;
  uint32_t magic_ = 0;
  uint8_t instruction_quantum_ = 1;
  uint64_t function_count_ = 0;
  uint64_t text_start_ = 0;
  Bytes names_, units_, files_, values_, functions_;
};

}  // namespace scorch::unwind
