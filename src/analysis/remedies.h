#pragma once

#include <string_view>

#include "scorch/profile/profile.h"

namespace scorch {

std::string_view remedy_for_cut(StackEnd reason, bool in_runtime);
// `input_has_modules` is false for folded text and the like.
std::string_view remedy_for_names(FrameKind kind, std::string_view module_path, bool input_has_modules);

}  // namespace scorch
