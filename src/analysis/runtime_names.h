#pragma once

#include <span>

#include "scorch/profile/profile.h"

namespace scorch {

// Spells the functions that perf maps, jitdump files and other profilers name as scorch's own runtimes do:
// "total (shop.js)", "Ledger.total (shop.py)" and "com.shop.Ledger.total". A Java method keeps its parameters
// if any of the profiles has an overload of it.
void respell_runtime_names(std::span<Profile* const> profiles);

}  // namespace scorch
