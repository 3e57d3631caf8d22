#include "i386.h"

#include <dwarf.h>

namespace scorch::unwind::i386_code {
namespace {

// A place that holds four bytes, as the value there.
Expression value_in(Expression place) {
  const bool is_value =
      place.empty() || place.back().code == DW_OP_stack_value || place.back().code == DW_OP_regx;
  if (!is_value) place.insert(place.end(), {{DW_OP_deref_size, 4, 0, UINT32_MAX}, {DW_OP_stack_value}});
  return place;
}

// Registers get the numbers of those that contain them, which is how samples have them.
uint8_t widened(uint64_t number) {
  constexpr uint8_t kNumbers[kRegisterCount] = {0, 2, 1, 3, 7, 6, 4, 5, 16};
  return number < kRegisterCount ? kNumbers[number] : Registers::kMax;
}

Expression widened(Expression expression) {
  for (Operation& step : expression) {
    if (step.code >= DW_OP_breg0 && step.code <= DW_OP_breg31) {
      step = {DW_OP_bregx, widened(step.code - DW_OP_breg0), step.operand, step.offset};
    } else if (step.code == DW_OP_bregx || step.code == DW_OP_regx) {
      step.operand = widened(step.operand);
    } else if (step.code == DW_OP_deref) {
      step = {DW_OP_deref_size, 4, 0, step.offset};
    }
  }
  return expression;
}

}  // namespace

GeneralRule as_x86_64(GeneralRule rule) {
  rule.cfa = widened(rule.cfa);
  rule.return_address = value_in(widened(rule.return_address));
  for (Recovery& recovery : rule.registers)
    recovery = {widened(recovery.number), value_in(widened(recovery.expression))};
  return rule;
}

Rule frame_pointer_rule() {
  constexpr uint8_t kEbp = 5;
  static const GeneralRule rule = as_x86_64({.cfa = {{DW_OP_bregx, kEbp, 8}},
                                             .return_address = {{DW_OP_bregx, kEbp, 4}},
                                             .registers = {{kEbp, {{DW_OP_bregx, kEbp}}}}});
  return {.general = &rule, .kind = Rule::Kind::General, .guessed = true};
}

}  // namespace scorch::unwind::i386_code
