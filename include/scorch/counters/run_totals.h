#pragma once

#include <sys/resource.h>

#include <memory>
#include <optional>
#include <vector>

#include "scorch/base/clock.h"
#include "scorch/base/total.h"
#include "scorch/counters/counter_set.h"
#include "scorch/counters/usage.h"

namespace scorch::counters {

// The totals that a profile stores. Every counter on a task is copied into each thread that it starts, which
// slows the program, so tasks get only the hardware's: the rest comes from rusage and /proc. What cannot be
// had is left out.
class RunTotals {
 public:
  // `descendants` are those of the target's processes that are to be counted with them.
  explicit RunTotals(const Target& target, const std::vector<pid_t>& descendants = {});

  // Starts the wall clock, and the counters unless an exec does.
  void start(uint64_t start_ns = now_ns());
  // An attached task takes its figures with it when it ends. This keeps the latest, for read() to fall back
  // on.
  void remember();
  // The totals so far, with the wall clock stopped at `end_ns`; it may be called again. `command` is what
  // wait4 gave for a command that has ended.
  std::vector<Total> read(const std::optional<rusage>& command = std::nullopt, uint64_t end_ns = now_ns());

 private:
  Target target_;
  bool whole_trees_;
  std::vector<perf::EventGroup> events_;
  std::unique_ptr<CounterSet> counters_;
  std::optional<UsageMeter> meter_;
  std::optional<Usage> latest_;
  uint64_t start_ns_ = 0;
  uint64_t next_reading_ns_ = 0;
};

}  // namespace scorch::counters
