#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace scorch::metrics {

// A value that is missing or undefined. It spreads to whatever depends on it.
inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// Something in a formula whose value comes from outside it.
struct Symbol {
  enum class Kind : uint8_t { Name, Literal, SourceCount, HasEvent, CpuId };
  Kind kind = Kind::Name;
  // An event or metric, without escapes and with / for @; a literal, in lower case and without #; a CPU id.
  std::string text;
};

// A formula in perf's metric language.
class Expression {
 public:
  // Throws Error, with the position.
  static Expression parse(std::string_view text);

  // Each once, in order of appearance.
  const std::vector<Symbol>& symbols() const { return symbols_; }
  // Takes a value for each symbol. Division by zero gives kUnknown.
  double evaluate(std::span<const double> values) const;
  // Which symbols still matter when those with a value are constant: a constant condition drops a branch.
  std::vector<bool> needed(std::span<const double> constants) const;

 private:
  friend class ExpressionParser;

  enum class Op : uint8_t {
    Number,
    Symbol,
    Negate,
    If,
    Or,
    Xor,
    And,
    Less,
    Greater,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Min,
    Max,
    Ratio
  };
  // Operands come before the node that uses them, so no walk needs recursion.
  struct Node {
    Op op = Op::Number;
    uint32_t left = 0;  // for Op::Symbol, the symbol
    uint32_t right = 0;
    uint32_t condition = 0;
    double number = 0;
  };

  static double combine(Op op, double left, double right);
  std::vector<double> node_values(std::span<const double> values) const;

  std::vector<Node> nodes_;
  std::vector<Symbol> symbols_;
};

}  // namespace scorch::metrics
