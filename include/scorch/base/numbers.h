#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "scorch/base/text.h"

namespace scorch {

// As with parse_integer, all of the text must be the number.

// "60" or "0x3c".
inline std::optional<uint64_t> parse_decimal_or_hex(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  return is_hex ? parse_integer<uint64_t>(text.substr(2), 16) : parse_integer<uint64_t>(text);
}

// Empty for "inf" and "nan" too.
inline std::optional<double> parse_real(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace scorch
