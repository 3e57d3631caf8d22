#pragma once

#include <sys/resource.h>

#include <memory>
#include <optional>
#include <vector>

#include "scorch/base/total.h"
#include "scorch/counters/counter_set.h"

namespace scorch::counters {

// The kernel's accounting for a target, which needs no perf_event_open.
struct Usage {
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
  uint64_t peak_rss_bytes = 0;
};

Usage usage_of(const rusage& usage);

// The usage of running tasks from its construction on, read from /proc.
class UsageMeter {
 public:
  explicit UsageMeter(Target target) : target_(std::move(target)), start_(total()) {}
  // Empty for whole CPUs, and once a task is gone.
  std::optional<Usage> read() const;

 private:
  std::optional<Usage> total() const;

  Target target_;
  std::optional<Usage> start_;
};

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
  std::unique_ptr<CounterSet> counters_;
  std::optional<UsageMeter> meter_;
  uint64_t start_ns_ = 0;
};

}  // namespace scorch::counters
