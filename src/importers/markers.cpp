#include "markers.h"

#include <algorithm>

namespace scorch::importers {

void apply_markers(Profile& profile) {
  if (std::all_of(profile.frames.begin(), profile.frames.end(),
                  [](const Frame& frame) { return is_code(frame.kind); }))
    return;
  for (Frame& frame : profile.frames) {
    if (frame.kind == FrameKind::Waiting && profile.strings[frame.function] == kPreemptedName)
      frame.wait = WaitKind::Preempted;
  }
  const auto kind_at = [&](StackId stack) { return profile.frames[profile.stacks[stack].frame].kind; };
  Table<StackId, uint8_t> cut(profile.stacks.size());
  for (size_t index = 1; index < cut.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    cut[stack] = cut[profile.stacks[stack].caller] != 0 || kind_at(stack) == FrameKind::Cut;
  }
  for (Sample& sample : profile.samples) {
    if (sample.stack == StackId::Empty) continue;
    if (cut[sample.stack] != 0) sample.end = StackEnd::MarkedCut;
    if (is_sampleless(kind_at(sample.stack))) sample.count = 0;
    Event& event = profile.events[sample.event];
    if (kind_at(sample.stack) != FrameKind::Waiting || event.unit != Unit::Nanoseconds) continue;
    if (event.kind == EventKind::CpuTime) event.kind = EventKind::WallTime;
    if (profile.info.timed) sample.duration_ns = sample.weight;
  }
}

}  // namespace scorch::importers
