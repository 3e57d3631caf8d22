#pragma once

#include "scorch/profile/profile.h"

namespace scorch {

// Renames frames so that code which a rebuild renamed or moved has one name in both profiles.
void align_names(Profile& before, Profile& after);

}  // namespace scorch
