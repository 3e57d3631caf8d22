#include "cfi.h"

#include <dwarf.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "architecture.h"
#include "i386.h"
#include "scorch/elf/debug_files.h"

namespace scorch::unwind {
namespace {

// What a row of the table says of one register.
class Column {
 public:
  Column(Dwarf_Frame* row, unsigned number) {
    readable_ =
        dwarf_frame_register(row, static_cast<int>(number), storage_.data(), &operations_, &count_) == 0;
  }
  Column(const Column&) = delete;

  bool readable() const { return readable_; }
  bool is_empty() const { return !readable_ || count_ == 0; }
  bool is_undefined() const { return count_ == 0 && operations_ != nullptr; }
  std::span<const Dwarf_Op> operations() const { return {operations_, count_}; }

  std::optional<int64_t> offset_from_cfa() const {
    if (is_empty() || operations_[0].atom != DW_OP_call_frame_cfa || count_ > 2) return std::nullopt;
    if (count_ == 1) return 0;
    if (operations_[1].atom != DW_OP_plus_uconst) return std::nullopt;
    const auto offset = static_cast<int64_t>(operations_[1].number);
    return std::in_range<int32_t>(offset) ? std::optional(offset) : std::nullopt;
  }

 private:
  std::array<Dwarf_Op, 3> storage_;
  Dwarf_Op* operations_ = nullptr;
  size_t count_ = 0;
  bool readable_ = false;
};

Expression copy_expression(std::span<const Dwarf_Op> operations) {
  Expression expression;
  for (const Dwarf_Op& operation : operations) {
    expression.push_back({operation.atom, operation.number, operation.number2, operation.offset});
  }
  return expression;
}

std::optional<Rule> as_offsets(Arch arch, Dwarf_Frame* row, std::span<const Dwarf_Op> cfa,
                               const Column& returns) {
  if (cfa.size() != 1 || cfa[0].atom != DW_OP_bregx || cfa[0].number >= Registers::kMax) return std::nullopt;
  const auto cfa_offset = static_cast<int64_t>(cfa[0].number2);
  const bool in_link_register = arch == Arch::Aarch64 && returns.is_empty();
  const auto anchor = in_link_register ? -8 : returns.offset_from_cfa();
  if (!anchor || !std::in_range<int32_t>(cfa_offset)) return std::nullopt;
  // longjmp and setcontext give the stack pointer a rule of its own.
  if (const Column sp{row, sp_register(arch)};
      !sp.is_empty() && (sp.operations().size() != 2 || sp.operations()[1].atom != DW_OP_stack_value)) {
    return std::nullopt;
  }
  Rule rule{.cfa_offset = static_cast<int32_t>(cfa_offset),
            .return_offset = static_cast<int32_t>(*anchor),
            .cfa_register = static_cast<uint8_t>(cfa[0].number),
            .kind = in_link_register ? Rule::Kind::LinkRegister : Rule::Kind::Offsets};
  size_t used = 0;
  for (uint32_t rest = preserved_registers(arch); rest != 0; rest &= rest - 1) {
    const auto number = static_cast<unsigned>(std::countr_zero(rest));
    // libdw's x86-64 defaults call rbx undefined, so no rule at all is read as "unchanged".
    const Column column{row, number};
    if (column.is_empty()) continue;
    const auto offset = column.offset_from_cfa();
    if (!offset || (*offset - *anchor) % 8 != 0 || !std::in_range<int8_t>((*offset - *anchor) / 8))
      return std::nullopt;
    rule.saved |= 1U << number;
    rule.slots[used] = static_cast<int8_t>((*offset - *anchor) / 8);
    rule.top_slot = std::max(rule.top_slot, rule.slots[used++]);
  }
  return rule;
}

}  // namespace

CfiTable::CfiTable(const elf::ElfFile& file, Source source) : arch_(file.arch()), is_i386_(file.is_i386()) {
  if (source == Source::EhFrame) {
    // libdw misses a search table whose section follows .eh_frame, as gold and mold place it, and then
    // indexes every FDE itself. With the section headers out of its sight it finds the table by its segment.
    const elf::Section* frames = file.section(".eh_frame");
    const elf::Section* table = file.section(".eh_frame_hdr");
    elf_ = file.open_handle(frames == nullptr || table == nullptr || table < frames);
    eh_frame_.reset(dwarf_getcfi_elf(elf_.get()));
    table_ = eh_frame_.get();
  } else if (file.has_debug_section("frame")) {
    table_ = dwarf_getcfi(dwarf_.emplace(elf::with_plain_dwarf(file, {"frame"})).get());
  }
}

std::optional<Rule> CfiTable::rule_at(uint64_t address) {
  const auto known = rows_.upper_bound(address);
  if (known != rows_.end() && known->second.start <= address) return known->second.rule;
  Dwarf_Frame* row = nullptr;
  if (table_ == nullptr || dwarf_cfi_addrframe(table_, address, &row) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owned_row{row, std::free};
  Dwarf_Addr end = 0;
  dwarf_frame_info(row, nullptr, &end, nullptr);
  if (known != rows_.end() && known->first == end) {
    known->second.start = address;
    return known->second.rule;
  }
  return rows_.insert_or_assign(known, end, Row{address, to_rule(row)})->second.rule;
}

bool CfiTable::row_goes_on_after(uint64_t address) const {
  const auto row = rows_.upper_bound(address + 1);
  return row != rows_.end() && row->second.start <= address;
}

Rule CfiTable::to_rule(Dwarf_Frame* row) {
  bool is_signal_frame = false;
  const int return_column = dwarf_frame_info(row, nullptr, nullptr, &is_signal_frame);
  Dwarf_Op* cfa = nullptr;
  size_t cfa_size = 0;
  if (return_column < 0 || dwarf_frame_cfa(row, &cfa, &cfa_size) != 0) return Rule::stop(StackEnd::BadRule);
  const Column returns{row, static_cast<unsigned>(return_column)};
  if (!returns.readable()) return Rule::stop(StackEnd::BadRule);
  if (returns.is_undefined()) return Rule::stop(StackEnd::Root);

  const bool is_usual =
      !is_signal_frame && !is_i386_ && (arch_ != Arch::Aarch64 || return_column == kLinkRegister);
  if (auto rule = is_usual ? as_offsets(arch_, row, {cfa, cfa_size}, returns) : std::nullopt) return *rule;
  GeneralRule& general = general_rules_.emplace_back();
  general.cfa = copy_expression({cfa, cfa_size});
  general.return_address = returns.is_empty() ? Expression{{DW_OP_regx, static_cast<uint64_t>(return_column)}}
                                              : copy_expression(returns.operations());
  for (unsigned number = 0; number < (is_i386_ ? i386_code::kRegisterCount - 1 : pc_register(arch_));
       ++number) {
    const Column column{row, number};
    if (!column.is_empty())
      general.registers.push_back({static_cast<uint8_t>(number), copy_expression(column.operations())});
  }
  if (is_i386_) general = i386_code::as_x86_64(general);
  return Rule{.general = &general, .kind = Rule::Kind::General, .interrupted_caller = is_signal_frame};
}

}  // namespace scorch::unwind
