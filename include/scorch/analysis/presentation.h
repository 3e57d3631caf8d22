#pragma once

// A profile stores everything as it was recorded. These turn it into what people are shown. No weight
// changes.

#include "scorch/profile/profile.h"

namespace scorch {

// Gives each function one name, and each name one function. Names from perf maps and the like lose their
// positions, tiers and folders. Functions that share a name gain their file or library: "helper (a.c)".
void settle_names(Profile& profile);
// The same for two profiles that will be compared, so that a function gets one name in both.
void settle_names(Profile& before, Profile& after);

// Under a frame of a runtime's language, its machinery becomes that frame's own time.
void hide_runtime_frames(Profile& profile);

// Time or memory spent in the kernel, the C and C++ libraries or a language's own becomes that of the
// program's function that asked for it.
void end_stacks_in_the_program(Profile& profile);

// Settles names and hides runtime frames, for a view that has no filters.
Profile as_shown(Profile profile, bool runtime_frames = false);

}  // namespace scorch
