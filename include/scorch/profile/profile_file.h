#pragma once

#include "scorch/base/bytes.h"
#include "scorch/base/output.h"
#include "scorch/profile/profile.h"

namespace scorch {

// Whether these first bytes of a file begin a profile, of any version.
bool is_profile_file(Bytes start);

// The caller commits the output.
void write_profile(const Profile& profile, Output& out);

// Checks every id and invariant of Profile. Throws Error, with a message that does not name the file.
Profile read_profile(Bytes file);

}  // namespace scorch
