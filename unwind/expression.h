#pragma once

#include "scorch/unwind/rule.h"

namespace scorch::unwind {

struct Evaluated {
  std::optional<StackEnd> failure;
  uint64_t result = 0;
  bool is_value = false;  // and not the address of one
};

// Evaluates an untrusted DWARF expression of the kinds that CFI may hold.
Evaluated evaluate(const Expression& expression, const Registers& registers, StackView stack, uint64_t cfa);

}  // namespace scorch::unwind
