#pragma once

// The stepper's common case, where the walker can inline it.

#include <bit>

#include "architecture.h"

namespace scorch::unwind {

Step step_generally(Arch arch, const Rule& rule, Registers& registers, StackView stack);

inline uint64_t offset_by(uint64_t address, int64_t offset) {
  return address + static_cast<uint64_t>(offset);
}

[[gnu::always_inline]] inline Step step_inline(Arch arch, const Rule& rule, Registers& registers,
                                               StackView stack) {
  if (rule.kind == Rule::Kind::Stop) return {rule.end};
  if (rule.kind == Rule::Kind::General) return step_generally(arch, rule, registers, stack);
  const bool in_memory = rule.kind == Rule::Kind::Offsets;
  if (!registers.has(rule.cfa_register) || (!in_memory && !registers.has(kLinkRegister)))
    return {StackEnd::BadRule};

  const uint64_t sp = registers.value[sp_register(arch)];
  const uint64_t cfa = offset_by(registers.value[rule.cfa_register], rule.cfa_offset);
  const uint64_t anchor = offset_by(cfa, rule.return_offset);
  const uint64_t top = offset_by(anchor, int64_t{rule.top_slot} * 8);
  if (in_memory && !stack.has_word(anchor)) return {StackEnd::SnapshotExhausted};
  if (rule.saved != 0 && top >= sp && !stack.has_word(top)) return {StackEnd::SnapshotExhausted};

  const uint64_t return_address = in_memory ? stack.word(anchor) : registers.value[kLinkRegister];
  const int8_t* slot = rule.slots.data();
  for (uint32_t rest = rule.saved; rest != 0; rest &= rest - 1) {
    // CFI goes on naming a slot after an epilogue has popped it, and the register is then already right.
    const uint64_t address = offset_by(anchor, int64_t{*slot++} * 8);
    if (address >= sp && stack.has_word(address)) {
      registers.set(static_cast<unsigned>(std::countr_zero(rest)), stack.word(address));
    }
  }
  registers.known &= preserved_registers(arch);
  registers.set(sp_register(arch), cfa);
  registers.set(pc_register(arch), code_address(arch, return_address));
  return {std::nullopt, in_memory ? anchor : 0};
}

}  // namespace scorch::unwind
