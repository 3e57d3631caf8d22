#include "folded_line.h"

#include <algorithm>

#include "scorch/base/text.h"
#include "text_pipeline.h"

namespace scorch::importers {
namespace {

// "12", "0.25" or "1.5e+06".
std::optional<FixedWeight> parse_weight(std::string_view text) {
  if (const auto whole = parse_integer<uint64_t>(text)) return *whole * kFixedOne;
  int64_t exponent = 0;
  if (const size_t mark = text.find_first_of("eE"); mark != text.npos) {
    const std::string_view digits = text.substr(mark + 1);
    const auto value = parse_integer<int16_t>(digits.substr(digits.starts_with('+') ? 1 : 0));
    if (!value) return std::nullopt;
    exponent = *value;
    text = text.substr(0, mark);
  }
  const size_t point = std::min(text.find('.'), text.size());
  if (text.empty() || text == ".") return std::nullopt;
  int64_t digits_wanted = static_cast<int64_t>(point) + exponent + kFixedDecimals;
  FixedWeight weight = 0;
  const auto append = [&](int digit) { weight = std::min(weight, kFixedTooLarge) * 10 + digit; };
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (!is_digit(text[i])) return std::nullopt;
    if (digits_wanted-- > 0) append(text[i] - '0');
  }
  for (; digits_wanted > 0 && weight != 0 && weight < kFixedTooLarge; --digits_wanted) append(0);
  return std::min(weight, kFixedTooLarge);
}

}  // namespace

std::optional<FoldedLine> parse_folded_line(std::string_view line) {
  line = without_trailing_blanks(line);
  size_t number = line.size();
  while (number > 0 && !is_blank(line[number - 1])) --number;
  if (number == 0) return std::nullopt;
  const auto weight = parse_weight(line.substr(number));
  if (!weight) return std::nullopt;
  const std::string_view stack = without_leading_blanks(without_trailing_blanks(line.substr(0, number)));
  if (is_comment(stack) && stack.find(';') == stack.npos) return std::nullopt;
  return FoldedLine{stack, *weight};
}

}  // namespace scorch::importers
