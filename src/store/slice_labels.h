#pragma once

#include "scorch/profile/profile.h"

namespace scorch::store {

// The labels of a thread's weight, each as KEY=VALUE: the profile's own, then those that come unasked. The
// table is sorted by this list, so the ones that queries mostly choose by come first.
std::vector<std::string> labels_for(const Profile& profile, const Thread& thread);

}  // namespace scorch::store
