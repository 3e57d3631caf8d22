#pragma once

#include "scorch/base/output.h"
#include "scorch/profile/profile.h"

// Other tools' formats. Each writes one event's samples with all of their weight; the caller commits the
// output.
namespace scorch {

// With `mark_kinds`, names end in _[k], _[i], _[j] or _[w], by which flamegraph.pl picks colours.
void write_folded(const Profile& profile, EventId event, Output& out, bool mark_kinds = false);
void write_speedscope(const Profile& profile, EventId event, Output& out);
void write_pprof(const Profile& profile, EventId event, Output& out);
void write_firefox(const Profile& profile, EventId event, Output& out);
void write_perf_script(const Profile& profile, EventId event, Output& out);

// Makes each of the event's samples weigh 1, and drops its weight that no sample stands behind.
void weigh_by_samples(Profile& profile, EventId event);

}  // namespace scorch
