#pragma once

#include "picture.h"

namespace scorch::exporters {

inline constexpr size_t kShades = 12;

// Below kShades. It depends only on the name, or in a diff on the size of the change.
size_t shade_of(const Picture& picture, const Label& label);

// "#rrggbb"
std::string colour_of(Category category, size_t shade);

std::vector<Category> legend_of(const Picture& picture);

}  // namespace scorch::exporters
