#pragma once

#include <optional>
#include <vector>

#include "scorch/base/arch.h"
#include "scorch/base/bytes.h"
#include "scorch/base/stack_end.h"

namespace scorch::unwind {

// Borrowed stack memory, and the run-time address of its first byte.
struct StackView {
  uint64_t base = 0;
  Bytes bytes;

  bool has_word(uint64_t address) const {
    return address - base < bytes.size() && bytes.size() - (address - base) >= 8;
  }
  uint64_t word(uint64_t address) const {
    uint64_t value;
    std::memcpy(&value, bytes.data() + (address - base), sizeof value);
    return value;
  }
};

// One DWARF operation, as libdw decodes it.
struct Operation {
  uint8_t code = 0;
  uint64_t operand = 0;
  uint64_t operand2 = 0;
  uint64_t offset = 0;  // in the encoded expression, which branches count in
};
using Expression = std::vector<Operation>;

// Where the caller's value of a register is: at the expression's result, or with DW_OP_stack_value or
// DW_OP_regx, the result itself. An empty expression means that the value is lost.
struct Recovery {
  uint8_t number = 0;
  Expression expression;
};

// For the few frames that offsets cannot describe: signal frames, PLT stubs, realigned stacks.
struct GeneralRule {
  Expression cfa;
  Expression return_address;
  std::vector<Recovery> registers;
};

// How to get from a frame to its caller. The CFA is the caller's stack pointer.
struct Rule {
  enum class Kind : uint8_t {
    Offsets,       // the return address is stored at CFA + return_offset
    LinkRegister,  // it is still in x30; return_offset only anchors the slots
    General,
    Stop,
  };
  static constexpr size_t kMaxSaved = 11;

  const GeneralRule* general = nullptr;  // owned by the module
  int32_t cfa_offset = 0;
  int32_t return_offset = 0;
  uint32_t saved = 0;                     // a bit for each register that has a slot
  std::array<int8_t, kMaxSaved> slots{};  // by rising register number, in words from the return address
  int8_t top_slot = 0;
  uint8_t cfa_register = 0;
  Kind kind = Kind::Stop;
  StackEnd end = StackEnd::NoUnwindInfo;  // for Stop
  bool interrupted_caller = false;        // a signal frame: the next address is exact, not a return address
  bool guessed = false;                   // not from tables, so the result must be checked

  static Rule stop(StackEnd end) { return {.end = end}; }
};

struct Step {
  std::optional<StackEnd> end;  // if set, the registers are unchanged
  uint64_t return_slot = 0;     // where the return address was read; 0 if from a register
};

// Turns a frame's registers into its caller's.
Step step(Arch arch, const Rule& rule, Registers& registers, StackView stack);

// The lowest stack address that step() may read.
uint64_t lowest_address_needed(Arch arch, const Rule& rule, const Registers& registers);

}  // namespace scorch::unwind
