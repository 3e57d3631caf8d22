#include "version1.h"

#include <algorithm>

namespace scorch::profile_file {

void upgrade_version1(Profile& profile) {
  for (Total& total : profile.totals) {
    if (total.name == "peak-rss") total.combine = Combine::Max;
  }
  for (Event& event : profile.events) {
    if (event.unit == Unit::Nanoseconds)
      event.kind = event.name == "offcpu-time" ? EventKind::WaitTime : EventKind::CpuTime;
  }
  for (Frame& frame : profile.frames) {
    if (frame.kind == FrameKind::Waiting && profile.strings[frame.function] == kPreemptedName)
      frame.wait = WaitKind::Preempted;
  }
  for (Sample& sample : profile.samples) {
    EventKind& kind = profile.events[sample.event].kind;
    if (sample.count != 0 || sample.stack == StackId::Empty || kind == EventKind::Other ||
        profile.frames[profile.stacks[sample.stack].frame].kind != FrameKind::Waiting)
      continue;
    if (kind == EventKind::CpuTime) kind = EventKind::WallTime;
    if (profile.info.timed) sample.duration_ns = std::min(sample.weight, UINT64_MAX - sample.time_ns);
  }
}

}  // namespace scorch::profile_file
