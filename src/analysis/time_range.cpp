#include "time_range.h"

#include <algorithm>
#include <set>

namespace scorch {
namespace {

bool is_spread(const Profile& profile, const Sample& sample) {
  return sample.duration_ns != 0 && profile.events[sample.event].unit == Unit::Nanoseconds;
}

// Rounded the same way for every range, so that the parts of a wait add up to all of it.
uint64_t weight_before(const Sample& sample, uint64_t time_ns) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<uint64_t>(Wide{sample.weight} * (time_ns - sample.time_ns) / sample.duration_ns);
}

}  // namespace

uint64_t last_moment_ns(const Profile& profile, const Sample& sample) {
  return sample.time_ns +
         (is_spread(profile, sample) ? std::min(sample.duration_ns, ~sample.time_ns) - 1 : 0);
}

void clip_to(Profile& profile, TimeRange range) {
  std::set<std::pair<int32_t, uint64_t>> cut_ends;  // by tid
  for (Sample& sample : profile.samples) {
    if (!is_spread(profile, sample)) continue;
    const uint64_t whole_end_ns = last_moment_ns(profile, sample) + 1;
    const uint64_t start_ns = std::max(sample.time_ns, range.from_ns),
                   end_ns = std::min(whole_end_ns, range.until_ns);
    if (end_ns < whole_end_ns) cut_ends.emplace(profile.threads[sample.thread].tid, whole_end_ns);
    sample.weight = weight_before(sample, end_ns) - weight_before(sample, start_ns);
    sample.time_ns = start_ns;
    sample.duration_ns = end_ns - start_ns;
  }
  for (Wakeup& wakeup : profile.wakeups) {
    if (cut_ends.contains({profile.threads[wakeup.woken].tid, wakeup.time_ns}))
      wakeup.time_ns = range.until_ns;
  }
  std::erase_if(profile.wakeups, [&](const Wakeup& wakeup) {
    return wakeup.time_ns < range.from_ns || wakeup.time_ns > range.until_ns;
  });
}

}  // namespace scorch
