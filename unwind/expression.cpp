#include "expression.h"

#include <dwarf.h>

#include <algorithm>

namespace scorch::unwind {
namespace {

std::optional<uint64_t> apply_binary(uint8_t code, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (code) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_xor:
      return a ^ b;
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_shr:
      return b < 64 ? a >> b : 0;
    case DW_OP_shra:
      return signed_a >> std::min<uint64_t>(b, 63);
    case DW_OP_eq:
      return a == b;
    case DW_OP_ne:
      return a != b;
    case DW_OP_lt:
      return signed_a < signed_b;
    case DW_OP_le:
      return signed_a <= signed_b;
    case DW_OP_gt:
      return signed_a > signed_b;
    case DW_OP_ge:
      return signed_a >= signed_b;
    case DW_OP_mod:
      return b == 0 ? std::nullopt : std::optional(a % b);
    case DW_OP_div:
      if (b == 0) return std::nullopt;
      return signed_b == -1 ? 0 - a : static_cast<uint64_t>(signed_a / signed_b);
    default:
      return std::nullopt;
  }
}

class Machine {
 public:
  Machine(const Registers& registers, StackView stack, uint64_t cfa)
      : registers_(registers), stack_(stack), cfa_(cfa) {}

  Evaluated run(const Expression& expression) {
    constexpr int kMaxOperations = 1000;
    int executed = 0;
    for (auto next = expression.begin(); next != expression.end() && !outcome_.failure;) {
      const Operation& operation = *next++;
      if (++executed > kMaxOperations) return {StackEnd::BadRule};
      if (operation.code != DW_OP_skip && operation.code != DW_OP_bra) {
        execute(operation);
      } else if (operation.code == DW_OP_skip || pop() != 0) {
        constexpr uint64_t kBranchBytes = 3;
        const uint64_t target = operation.offset + kBranchBytes + operation.operand;
        next = std::find_if(expression.begin(), expression.end(), [&](const Operation& candidate) {
          return candidate.offset >= target && candidate.code != DW_OP_call_frame_cfa;
        });
      }
    }
    outcome_.result = pop();
    return outcome_;
  }

 private:
  uint64_t fail(StackEnd why = StackEnd::BadRule) {
    if (!outcome_.failure) outcome_.failure = why;
    return 0;
  }
  void push(uint64_t value) {
    if (depth_ == values_.size()) {
      fail();
    } else {
      values_[depth_++] = value;
    }
  }
  uint64_t pop() { return depth_ == 0 ? fail() : values_[--depth_]; }
  uint64_t peek(uint64_t back) { return back >= depth_ ? fail() : values_[depth_ - 1 - back]; }
  uint64_t read_register(uint64_t number) {
    return number < Registers::kMax && registers_.has(static_cast<unsigned>(number))
               ? registers_.value[number]
               : fail();
  }
  uint64_t load(uint64_t address, uint64_t size) {
    if (!stack_.has_word(address)) return fail(StackEnd::SnapshotExhausted);
    return size >= 8 ? stack_.word(address) : stack_.word(address) & ((uint64_t{1} << (size * 8)) - 1);
  }
  void rotate(size_t count) {
    if (depth_ < count) {
      fail();
    } else {
      std::rotate(values_.begin() + depth_ - count, values_.begin() + depth_ - 1, values_.begin() + depth_);
    }
  }

  void execute(const Operation& operation) {
    const uint8_t code = operation.code;
    if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return push(code - DW_OP_lit0);
    if (code >= DW_OP_const1u && code <= DW_OP_consts) return push(operation.operand);
    if (code >= DW_OP_breg0 && code <= DW_OP_breg31)
      return push(read_register(code - DW_OP_breg0) + operation.operand);
    switch (code) {
      case DW_OP_nop:
        return;
      case DW_OP_call_frame_cfa:
        return push(cfa_);
      case DW_OP_bregx:
        return push(read_register(operation.operand) + operation.operand2);
      case DW_OP_regx:
        outcome_.is_value = true;
        return push(read_register(operation.operand));
      case DW_OP_stack_value:
        outcome_.is_value = true;
        return;
      case DW_OP_plus_uconst:
        return push(pop() + operation.operand);
      case DW_OP_deref:
        return push(load(pop(), 8));
      case DW_OP_deref_size:
        return push(load(pop(), operation.operand));
      case DW_OP_dup:
        return push(peek(0));
      case DW_OP_over:
        return push(peek(1));
      case DW_OP_pick:
        return push(peek(operation.operand));
      case DW_OP_drop:
        pop();
        return;
      case DW_OP_swap:
        return rotate(2);
      case DW_OP_rot:
        return rotate(3);
      case DW_OP_neg:
        return push(0 - pop());
      case DW_OP_not:
        return push(~pop());
      case DW_OP_abs:
        return push(static_cast<int64_t>(peek(0)) < 0 ? 0 - pop() : pop());
      default:
        const uint64_t b = pop();
        const auto result = apply_binary(code, pop(), b);
        return push(result ? *result : fail());
    }
  }

  const Registers& registers_;
  StackView stack_;
  uint64_t cfa_;
  std::array<uint64_t, 32> values_;
  size_t depth_ = 0;
  Evaluated outcome_;
};

}  // namespace

Evaluated evaluate(const Expression& expression, const Registers& registers, StackView stack, uint64_t cfa) {
  return Machine{registers, stack, cfa}.run(expression);
}

}  // namespace scorch::unwind
