#pragma once

#include "scorch/profile/profile.h"

namespace scorch::profile_file {

// Fills in what a version 1 file told only through its names.
void upgrade_version1(Profile& profile);

}  // namespace scorch::profile_file
