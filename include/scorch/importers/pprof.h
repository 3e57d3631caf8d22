#pragma once

#include "scorch/base/bytes.h"
#include "scorch/profile/profile.h"

namespace scorch::importers {

// The format has no magic number, so this checks that the first bytes, decompressed, are laid out as one.
bool is_pprof(Bytes start);

// Each sample type becomes an event, the file's default first. Throws Error.
Profile read_pprof(Bytes file);

}  // namespace scorch::importers
