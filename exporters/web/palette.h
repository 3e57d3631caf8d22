#pragma once

#include "../category.h"

namespace scorch {
class JsonWriter;
}

namespace scorch::exporters {

inline constexpr size_t kShades = 12;

// Below kShades. It depends only on the name, so that a function looks the same in every picture.
size_t shade_of(std::string_view name);

// "#rrggbb"
std::string colour_of(Category category, size_t shade);

// The fields of palette.js's Palette.
void write_palette(JsonWriter& json);

}  // namespace scorch::exporters
