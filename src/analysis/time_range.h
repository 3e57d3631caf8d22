#pragma once

#include "scorch/profile/profile.h"

namespace scorch {

struct TimeRange {
  uint64_t from_ns = 0;
  uint64_t until_ns = UINT64_MAX;  // not included
};

// A wait is spread over its interval. Anything else, an allocation too, happens at its start.
uint64_t last_moment_ns(const Profile& profile, const Sample& sample);

inline bool overlaps(const Profile& profile, const Sample& sample, TimeRange range) {
  return sample.time_ns < range.until_ns && last_moment_ns(profile, sample) >= range.from_ns;
}

// Cuts waits, and their weights, down to the range, which every sample must overlap. A wait keeps its waker.
void clip_to(Profile& profile, TimeRange range);

}  // namespace scorch
