#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scorch/counters/target.h"
#include "scorch/perf/event.h"

namespace scorch::counters {

// What the kernel reports for an event on one thread or one CPU.
struct RawCount {
  uint64_t value = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
  bool spoilt = false;  // it could not be read, or records of it were lost
};

// An event's count over all its threads or CPUs.
struct Count {
  std::optional<double> value;  // scaled up for the time it was switched out; empty if it never ran
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;

  double running_share() const {
    if (enabled_ns == 0) return 1;
    return static_cast<double>(running_ns) / static_cast<double>(enabled_ns);
  }
};

struct Counter {
  perf::Event event;       // `unsupported` says why it did not open
  int error = 0;           // the errno behind that, if there is one
  bool user_only = false;  // it fell back to user mode
  bool ungrouped = false;  // its weak group did not fit
  bool no_room = false;    // its group did not fit and is not weak, which `unsupported` also says

  bool is_supported() const { return event.unsupported.empty(); }
  std::string shown_name() const { return user_only ? perf::user_mode_name(event) : event.name; }
};

// For each counter, its running totals on each thread or CPU.
using Snapshot = std::vector<std::vector<RawCount>>;

// Groups of events, open on a target and stopped. An event that cannot be opened is marked, and the rest
// count. Tool events are left for the caller to fill in.
class CounterSet {
 public:
  // Throws Error when the target is gone, or descriptors run out.
  CounterSet(const std::vector<perf::EventGroup>& groups, const Target& target);
  ~CounterSet();

  // One for each event of each group, in order.
  const std::vector<Counter>& counters() const;

  // Leaves alone the counters that an exec starts.
  void enable();
  void disable();
  Snapshot read();
  // An empty `from` is the start.
  std::vector<Count> counts_between(const Snapshot& from, const Snapshot& to) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Why an event that opened has no value.
std::string_view why_not_counted(const perf::Event& event);

// Estimates each thread's or CPU's count by itself, since each has its own share of running time.
Count scaled_count(const std::vector<RawCount>& from, const std::vector<RawCount>& to, bool scale = true);

}  // namespace scorch::counters
