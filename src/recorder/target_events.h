#pragma once

#include <unordered_map>
#include <vector>

#include "event_descriptors.h"
#include "rings.h"

namespace scorch::recorder {

// The plan's events, open on the targets and writing to the rings. They are disabled, though the exec of a
// held command enables its own.
class TargetEvents {
 public:
  // `command` is as for make_perf_sampler. Tells the decoder of every event. Throws Error.
  TargetEvents(const RecordOptions& options, pid_t command, const SamplingPlan& plan,
               const std::vector<Ring>& rings, capture::PerfDecoder& decoder);

  void enable_tracking();
  void enable_sampling(bool enabled);
  // The kernel's own count, which includes the losses that no LOST record followed. 0 before Linux 6.0.
  uint64_t lost_records();

  // The attached processes, or those of the attached threads.
  const std::vector<pid_t>& processes() const { return processes_; }
  // A thread that starts during the attach can both inherit an event and be given one. If that may have
  // happened, this is the source of each event id.
  const std::unordered_map<uint64_t, size_t>& repeatable_sources() const { return repeatable_sources_; }

 private:
  class Opener;

  EventDescriptors descriptors_;
  std::vector<pid_t> processes_;
  std::unordered_map<uint64_t, size_t> repeatable_sources_;
};

}  // namespace scorch::recorder
