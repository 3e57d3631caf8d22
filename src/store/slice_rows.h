#pragma once

#include <absl/container/flat_hash_set.h>

#include "block.h"
#include "scorch/profile/profile.h"

namespace scorch::store {

// A profile as the rows that store it.
struct SliceRows {
  Block frames{kFrames}, stacks{kStacks}, samples{kSamples};
};

// Leaves out the stacks and frames whose hashes are in `stored`, and adds the others' hashes to it.
SliceRows rows_of(const Profile& profile, absl::flat_hash_set<uint64_t>& stored);

}  // namespace scorch::store
