#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "ring_source.h"
#include "target_events.h"

namespace scorch::recorder {

// A plan at work: its rings, its events on the targets, and the sources that turn them into capture records.
class EventRings {
 public:
  // The targets are those of `options`, or else the held `command`. Throws Error.
  EventRings(const RecordOptions& options, pid_t command, SamplingPlan plan);

  // As fitted to the rings.
  const SamplingPlan& plan() const { return plan_; }
  const std::vector<Ring>& rings() const { return rings_; }
  TargetEvents& events() { return events_; }
  // For a drainer, which must not outlive this.
  std::vector<RecordSource*> sources();

  // Called on a loss in a ring that holds mappings.
  std::function<void()> on_lost_tracking;

  // After the last drain, and with the drainer held off: writes the losses that no record has told of.
  void write_last_losses(capture::RecordSink& sink);

 private:
  void decode(Bytes record, size_t ring, capture::RecordSink& sink);
  bool is_repeat(Bytes record, size_t ring);

  SamplingPlan plan_;
  capture::PerfDecoder decoder_;
  std::vector<Ring> rings_;
  TargetEvents events_;
  std::deque<RingSource> sources_;  // in the order of the rings
  uint64_t lost_written_ = 0;
  // By thread, then by ring and attribute: the event whose samples are kept.
  std::unordered_map<int32_t, std::unordered_map<uint64_t, uint64_t>> chosen_ids_;
};

}  // namespace scorch::recorder
