#pragma once

#include "scorch/analysis/waits.h"
#include "scorch/base/output.h"
#include "scorch/views/screen.h"

namespace scorch {

// The working threads' waits with their callers and wakers, the longest single ones, and then the idle
// threads'. `limit` is of the first table's rows, and `min_share` of all its time.
void write_waits(const Profile& profile, const Waits& waits, size_t limit, double min_share,
                 const Screen& screen, Output& out);

// Only the first few rows, to end a recording with.
void write_waits_briefly(const Profile& profile, const Waits& waits, const Screen& screen, Output& out);

}  // namespace scorch
