#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace scorch::importers {

// A weight in fixed point, so that sums are exact.
__extension__ using FixedWeight = unsigned __int128;
inline constexpr int kFixedDecimals = 18;
inline constexpr FixedWeight kFixedOne = 1'000'000'000'000'000'000;
// Stands for any weight that 64 bits cannot hold.
inline constexpr FixedWeight kFixedTooLarge = (FixedWeight{1} << 64) * kFixedOne;

struct FoldedLine {
  std::string_view stack;
  FixedWeight weight = 0;
};

constexpr bool is_comment(std::string_view text) { return text.starts_with('#') || text.starts_with("//"); }

std::optional<FoldedLine> parse_folded_line(std::string_view line);

}  // namespace scorch::importers
