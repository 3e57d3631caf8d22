#pragma once

#include "scorch/unwind/rule.h"

// 32-bit programs on x86-64. Their rules are rewritten, so that the same stepper follows them.
namespace scorch::unwind::i386_code {

inline constexpr unsigned kRegisterCount = 9;  // the last is the instruction pointer

// For a rule with i386's register numbers and words of four bytes.
GeneralRule as_x86_64(GeneralRule rule);

Rule frame_pointer_rule();

}  // namespace scorch::unwind::i386_code
