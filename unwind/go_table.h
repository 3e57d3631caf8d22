#pragma once

#include "scorch/elf/elf_file.h"
#include "scorch/unwind/go_functions.h"
#include "scorch/unwind/module.h"

namespace scorch::unwind {

// Go's own table of functions (.gopclntab, Go 1.16 and later), which survives stripping. It borrows its
// bytes. Every method throws Error where they are corrupt.
class GoTable {
 public:
  // What the runtime's module data adds to the table.
  struct Extras {
    uint64_t text_start = 0;  // used if the table does not hold its own
    // Where the functions' own data may start: which field says so differs between releases.
    std::vector<Bytes> function_data_candidates;
    std::function<Bytes(uint64_t)> bytes_at;  // Go 1.16 and 1.17 have addresses instead
  };
  GoTable(Bytes table, Arch arch, Extras extras);
  // Nothing if the binary is not Go.
  static std::optional<GoTable> find(const elf::ElfFile& binary);

  // All give nothing for code that is not Go's.
  std::optional<Rule> rule_at(uint64_t address) const;
  std::optional<InlineChain> frames_at(uint64_t address) const;
  std::vector<GoFunction> functions_named(std::span<const std::string_view> names) const;

 private:
  struct Function;
  std::optional<Function> function_at(uint64_t address) const;
  std::optional<int32_t> value_at(uint32_t table_offset, uint64_t entry, uint64_t address) const;
  SourceFrame frame_at(const Function& function, std::string_view name, uint64_t address) const;
  struct InlinedCall {
    std::string_view name;
    uint64_t call_address;
  };
  std::optional<InlinedCall> inlined_call(const Function& function, uint64_t index) const;
  bool reads_inlined_calls() const;
  uint64_t entry_at(uint64_t index) const;
  uint64_t index_field(uint64_t number) const;

  Arch arch_;
  uint32_t magic_ = 0;
  uint8_t instruction_quantum_ = 1;
  uint64_t function_count_ = 0;
  uint64_t text_start_ = 0;
  Bytes names_, units_, files_, values_, functions_, function_data_;
  std::function<Bytes(uint64_t)> bytes_at_;
};

}  // namespace scorch::unwind
