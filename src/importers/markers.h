#pragma once

#include "scorch/profile/profile.h"

namespace scorch::importers {

// For a format that scorch also writes: gives samples and events what their [cut], [unsampled] and [waiting]
// frames say of them.
void apply_markers(Profile& profile);

}  // namespace scorch::importers
