#pragma once

#include <span>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch::exporters {

// About `most` of the profile's rows, in time order. A row stands for its neighbours of the same thread,
// event and kind, and is picked from them by weight. So each thread keeps its exact weight and sample count,
// running and waiting, and each stack keeps its weight on average. A row as heavy as such a group stays as it
// is.
std::vector<Sample> thinned(const Profile& profile, size_t most);

}  // namespace scorch::exporters
