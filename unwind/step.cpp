#include "step.h"

#include <dwarf.h>

#include <algorithm>

#include "expression.h"

namespace scorch::unwind {

Step step(Arch arch, const Rule& rule, Registers& registers, StackView stack) {
  return step_inline(arch, rule, registers, stack);
}

Step step_generally(Arch arch, const Rule& rule, Registers& registers, StackView stack) {
  const Evaluated cfa = evaluate(rule.general->cfa, registers, stack, 0);
  if (cfa.failure) return {cfa.failure};
  const Evaluated returns = evaluate(rule.general->return_address, registers, stack, cfa.result);
  if (returns.failure) return {returns.failure};
  if (!returns.is_value && !stack.has_word(returns.result)) return {StackEnd::SnapshotExhausted};

  Registers caller = registers;
  caller.known &= preserved_registers(arch);
  caller.set(sp_register(arch), cfa.result);
  for (const Recovery& recovery : rule.general->registers) {
    const Evaluated found = evaluate(recovery.expression, registers, stack, cfa.result);
    if (!found.failure && (found.is_value || stack.has_word(found.result))) {
      caller.set(recovery.number, found.is_value ? found.result : stack.word(found.result));
    } else if (recovery.number != sp_register(arch) &&
               (found.failure || found.result >= registers.value[sp_register(arch)])) {
      caller.known &= ~(uint64_t{1} << recovery.number);
    }
  }
  caller.set(pc_register(arch),
             code_address(arch, returns.is_value ? returns.result : stack.word(returns.result)));
  registers = caller;
  return {std::nullopt, returns.is_value ? 0 : returns.result};
}

uint64_t lowest_address_needed(Arch arch, const Rule& rule, const Registers& registers) {
  const uint64_t sp = registers.value[sp_register(arch)];
  if (rule.kind == Rule::Kind::General || rule.kind == Rule::Kind::Stop) return sp;
  const int8_t lowest_slot = std::min<int8_t>(0, *std::min_element(rule.slots.begin(), rule.slots.end()));
  return offset_by(registers.value[rule.cfa_register],
                   int64_t{rule.cfa_offset} + rule.return_offset + lowest_slot * 8);
}

GeneralRule saved_context_rule(Arch arch, uint64_t offset, std::span<const uint8_t> order) {
  GeneralRule rule;
  for (const uint8_t number : order) {
    const Operation slot{DW_OP_bregx, sp_register(arch), offset};
    offset += 8;
    if (number == sp_register(arch)) {
      rule.cfa = {slot, {DW_OP_deref}};
    } else if (number == pc_register(arch)) {
      rule.return_address = {slot};
    } else {
      rule.registers.push_back({number, {slot}});
    }
  }
  return rule;
}

}  // namespace scorch::unwind
