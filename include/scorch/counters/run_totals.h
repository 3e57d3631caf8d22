#pragma once

#include <sys/resource.h>

#include <memory>
#include <optional>
#include <vector>

#include "scorch/base/total.h"
#include "scorch/counters/counter_set.h"
#include "scorch/counters/usage.h"

namespace scorch::counters {

// The totals that a profile stores. What cannot be counted is left out, so a refused perf_event_open leaves
// those that rusage gives. Construct it after the sampler's rings: without privilege it maps small ones too.
class RunTotals {
 public:
  explicit RunTotals(const Target& target);

  // Starts the wall clock, and the counters unless an exec does.
  void start();
  // The totals so far; it may be called again. `command` is what wait4 gave for a command that has ended.
  std::vector<Total> read(const std::optional<rusage>& command = std::nullopt);

 private:
  Target target_;
  std::vector<perf::EventGroup> events_;
  std::unique_ptr<CounterSet> counters_;
  std::optional<UsageMeter> meter_;
  uint64_t start_ns_ = 0;
};

}  // namespace scorch::counters
