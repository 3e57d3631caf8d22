#pragma once

#include "scorch/profile/profile.h"

namespace scorch {

// Each changes the stacks or threads of samples, and never their number or weight.

// The host takes the time of what was inlined into it, at the line of the call.
void hide_inlined(Profile& profile);
// A run of calls by a function to itself becomes its innermost frame.
void collapse_recursion(Profile& profile);
void merge_threads(Profile& profile);

}  // namespace scorch
