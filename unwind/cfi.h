#pragma once

#include <absl/container/btree_map.h>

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
  // Whether the row that rule_at() found for the address also covers the next one.
  bool row_goes_on_after(uint64_t address) const;

 private:
  struct Row {
    uint64_t start = 0;
    Rule rule;
  };
  Rule to_rule(Dwarf_Frame* row);

  Arch arch_;
  bool is_i386_;
  elf::ElfHandle elf_;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_{nullptr, dwarf_cfi_end};
  std::optional<DwarfHandle> dwarf_;
  Dwarf_CFI* table_ = nullptr;
  std::deque<GeneralRule> general_rules_;
  // By end. libdw gets a row's start wrong after DW_CFA_restore_state, so it is the lowest address asked for.
  absl::btree_map<uint64_t, Row> rows_;
};

}  // namespace scorch::unwind
