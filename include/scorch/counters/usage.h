#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <optional>

#include "scorch/counters/target.h"
#include "scorch/perf/event.h"

namespace scorch::counters {

// The kernel's accounting for a target, which needs no perf_event_open.
struct Usage {
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
  uint64_t peak_rss_bytes = 0;
  uint64_t cpu_ns = 0;  // the two times together, without their rounding to clock ticks
  uint64_t page_faults = 0;
};

Usage usage_of(const rusage& usage);
// What rusage says of a software event, for when perf_event_open is refused; empty for other events.
std::optional<double> count_from_rusage(const perf::Event& event, const rusage& usage);

// The usage of running tasks or of CPUs from its construction on, read from /proc.
class UsageMeter {
 public:
  // With `whole_trees`, the running descendants of the target's processes count too.
  explicit UsageMeter(Target target, bool whole_trees = false)
      : target_(std::move(target)), whole_trees_(whole_trees), start_(total()) {}
  // Empty once a task is gone.
  std::optional<Usage> read() const;

 private:
  std::optional<Usage> total() const;

  Target target_;
  bool whole_trees_;
  std::optional<Usage> start_;
};

}  // namespace scorch::counters
