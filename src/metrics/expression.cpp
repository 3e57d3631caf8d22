#include "scorch/metrics/expression.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace scorch::metrics {

double Expression::combine(Op op, double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return kUnknown;
  // The bitwise operators and % work on whole numbers.
  constexpr double kLargestWhole = 0x1p62;
  const auto whole = [&](auto operation) {
    if (std::abs(left) > kLargestWhole || std::abs(right) > kLargestWhole) return kUnknown;
    return static_cast<double>(operation(static_cast<int64_t>(left), static_cast<int64_t>(right)));
  };
  switch (op) {
    case Op::Or:
      return whole(std::bit_or{});
    case Op::Xor:
      return whole(std::bit_xor{});
    case Op::And:
      return whole(std::bit_and{});
    case Op::Less:
      return left < right ? 1 : 0;
    case Op::Greater:
      return left > right ? 1 : 0;
    case Op::Add:
      return left + right;
    case Op::Subtract:
      return left - right;
    case Op::Multiply:
      return left * right;
    case Op::Divide:
      return right == 0 ? kUnknown : left / right;
    case Op::Modulo:
      return std::abs(right) < 1 ? kUnknown : whole(std::modulus{});
    case Op::Min:
      return std::min(left, right);
    case Op::Max:
      return std::max(left, right);
    case Op::Ratio:
      return right == 0 ? 0 : left / right;
    default:
      return kUnknown;
  }
}

std::vector<double> Expression::node_values(std::span<const double> values) const {
  std::vector<double> results;
  results.reserve(nodes_.size());
  for (const Node& node : nodes_) {
    double result = node.number;
    if (node.op == Op::Symbol) {
      result = values[node.left];
    } else if (node.op == Op::Negate) {
      result = 0 - results[node.left];
    } else if (node.op == Op::If) {
      const double condition = results[node.condition];
      result = std::isnan(condition) ? kUnknown : results[condition != 0 ? node.left : node.right];
    } else if (node.op != Op::Number) {
      result = combine(node.op, results[node.left], results[node.right]);
    }
    results.push_back(std::isfinite(result) ? result : kUnknown);
  }
  return results;
}

double Expression::evaluate(std::span<const double> values) const { return node_values(values).back(); }

std::vector<bool> Expression::needed(std::span<const double> constants) const {
  const std::vector<double> known = node_values(constants);
  std::vector<bool> live(nodes_.size()), symbols(symbols_.size());
  live.back() = true;
  for (size_t i = nodes_.size(); i-- > 0;) {
    const Node& node = nodes_[i];
    if (!live[i] || node.op == Op::Number) continue;
    if (node.op == Op::Symbol) {
      symbols[node.left] = true;
    } else if (node.op == Op::If && !std::isnan(known[node.condition])) {
      live[known[node.condition] != 0 ? node.left : node.right] = true;
    } else {
      live[node.left] = true;
      if (node.op != Op::Negate) live[node.right] = true;
      if (node.op == Op::If) live[node.condition] = true;
    }
  }
  return symbols;
}

}  // namespace scorch::metrics
