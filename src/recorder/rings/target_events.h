#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "event_descriptors.h"
#include "rings.h"

namespace scorch::recorder {

// The plan's events, open on the targets and writing to the rings. They are disabled, though the exec of a
// held command enables its own.
class TargetEvents {
 public:
  // `command` is as in SamplerRequest. Borrows the plan and the rings, and tells the decoder of every
  // event. Throws Error.
  TargetEvents(const RecordOptions& options, pid_t command, const SamplingPlan& plan,
               const std::vector<Ring>& rings, capture::PerfDecoder& decoder);

  void enable_tracking();
  // Leaves an event that also tracks.
  void enable_sampling(bool enabled);
  // Has each steady sample on that CPU send SIGIO to one of our threads, or with 0 to none. Any thread may
  // call it.
  void signal_samples_to(int cpu, pid_t thread);
  void for_each(const EventDescriptors::Visitor& visit) { descriptors_.for_each(visit); }

  // The CPU time for which the first sampled event has been on, in all the threads that have had it.
  uint64_t running_ns();
  // The kernel's own count for the chosen kinds of ring. 0 before Linux 6.0.
  uint64_t lost_records(const std::array<bool, kRingKinds>& chosen);

  // The attached processes, or those of the attached threads.
  const std::vector<pid_t>& processes() const { return processes_; }
  // A thread that starts during the attach can both inherit an event and be given one. If that may have
  // happened, this is the source of each event id; else it is empty.
  const std::unordered_map<uint64_t, size_t>& repeatable_sources() const { return source_by_id_; }

 private:
  void switch_events(bool tracking, bool enabled);
  enum class Start : uint8_t { Disabled, AtExec };

  // Returns whether threads started meanwhile.
  bool attach(const RecordOptions& options);

  // `thread` is -1 for whole CPUs. One that has exited is passed over.
  void open(size_t source, pid_t thread, bool inherit, Start start);
  void open_all(bool tracking, pid_t thread, bool inherit, Start start);

  const std::vector<Source>& sources_;
  std::map<std::pair<RingKind, int>, int> ring_fds_;
  EventDescriptors descriptors_;
  std::vector<pid_t> processes_;
  std::unordered_map<uint64_t, size_t> source_by_id_;
};

}  // namespace scorch::recorder
