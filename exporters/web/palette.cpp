#include "palette.h"

#include <absl/strings/str_cat.h>
#include <libdeflate.h>

#include <array>

#include "scorch/base/json_writer.h"

namespace scorch::exporters {
namespace {

// Each category's shades run between two colours, all light enough for dark text.
constexpr std::array<std::array<uint32_t, 2>, index_of(Category::Count)> kColourRanges{{
    {0xfbd35a, 0xf5854a},  // user
    {0xd3b8f2, 0xb293e6},  // kernel
    {0xfdeccb, 0xf9d2ae},  // inlined
    {0xaee08f, 0x6fc983},  // JIT
    {0xa9d4f7, 0x7fb6ee},  // waiting
    {0xf58aa5, 0xf58aa5},  // cut
    {0xc2c6cc, 0xc2c6cc},  // unsampled
    {0xa3e6d8, 0x55c4b4},  // Python
    {0xdbed94, 0xb0d058},  // Java
    {0xc9d2fb, 0x9facf4},  // JavaScript
    {0xdde3ea, 0xdde3ea},  // thread
    {0xfcd9d2, 0xf4695a},  // grew
    {0xf4504a, 0xf4504a},  // new
    {0xd6e6fa, 0x5f9ff0},  // shrank
    {0x4a86e8, 0x4a86e8},  // vanished
    {0xe4e4e4, 0xe4e4e4},  // unchanged
}};

}  // namespace

size_t shade_of(std::string_view name) { return libdeflate_crc32(0, name.data(), name.size()) % kShades; }

std::string colour_of(Category category, size_t shade) {
  const auto [first, last] = kColourRanges[index_of(category)];
  size_t mixed = 0;
  for (const int shift : {16, 8, 0}) {
    const size_t sum = (first >> shift & 0xff) * (kShades - 1 - shade) + (last >> shift & 0xff) * shade;
    mixed |= sum / (kShades - 1) << shift;
  }
  return absl::StrCat("#", absl::Hex(mixed, absl::kZeroPad6));
}

void write_palette(JsonWriter& json) {
  std::vector<Category> categories;
  std::vector<std::string> colours;
  for (size_t index = 0; index < index_of(Category::Count); ++index) {
    categories.push_back(static_cast<Category>(index));
    for (size_t shade = 0; shade < kShades; ++shade) colours.push_back(colour_of(categories.back(), shade));
  }
  json.array("categories", categories, [](Category category) { return name_of(category); });
  json.array("colours", colours, [](const std::string& colour) { return colour; });
}

}  // namespace scorch::exporters
