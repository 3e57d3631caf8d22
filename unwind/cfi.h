#pragma once

#include <deque>

#include "dwarf_handle.h"
#include "scorch/unwind/rule.h"

namespace scorch::unwind {

// One table of call frame information, decoded by libdw.
class CfiTable {
 public:
  enum class Source : uint8_t { EhFrame, DebugFrame };

  // A file without that table gives no rules. Throws Error if .debug_frame is corrupt.
  CfiTable(const elf::ElfFile& file, Source source);

  // Nothing if the table does not cover the address. A general rule lives as long as the table.
  std::optional<Rule> rule_at(uint64_t address);

 private:
  Arch arch_;
  elf::ElfHandle elf_;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_{nullptr, dwarf_cfi_end};
  std::optional<DwarfHandle> dwarf_;
  Dwarf_CFI* table_ = nullptr;
  std::deque<GeneralRule> general_rules_;
};

}  // namespace scorch::unwind
