#pragma once

#include <span>

#include "scorch/profile/profile.h"

namespace scorch {

// A report's table has a column for the module, and a tree keeps apart functions that have different callers,
// so there a library's name is seldom needed. A diff's table has only names.
enum class NameLibraries : uint8_t { WhereTreesWouldMerge, Always };

// Where one name stands for several functions, adds the file that defines each, or its library. A program's
// own functions never gain its name, since one program is often compared with a renamed build of itself.
void tell_namesakes_apart(std::span<Profile* const> profiles, NameLibraries libraries);

// The path of the module that is part of a function's identity. Empty for a script's function, which is the
// same whichever process compiled it.
StringId home_module(const Profile& profile, const Frame& frame);

}  // namespace scorch
