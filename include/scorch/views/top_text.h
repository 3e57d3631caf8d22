#pragma once

#include <string>

#include "scorch/analysis/hot_table.h"
#include "scorch/views/screen.h"

namespace scorch {

// One refresh of `top`: the rows of a profile that covers one interval. `title` is its first line.
std::string top_text(const Profile& profile, std::string_view title, Grouping by, size_t limit,
                     const Screen& screen);

}  // namespace scorch
