#pragma once

#include <sys/types.h>

#include <vector>

#include "scorch/base/unique_fd.h"
#include "scorch/counters/counter_set.h"

namespace scorch::counters {

// A thread on any CPU, or a CPU with any thread.
struct Place {
  pid_t thread = -1;
  int cpu = -1;
};

// Events that the kernel schedules together in one place, and that one read returns.
class KernelGroup {
 public:
  KernelGroup(Place place, bool inherit, bool from_exec)
      : place_(place), inherit_(inherit), from_exec_(from_exec) {}

  // The first event leads. Returns 0 or the errno.
  int add(perf_event_attr attr);
  bool empty() const { return events_.empty(); }

  void enable() const;
  void disable() const;
  // In the order of add().
  std::vector<RawCount> read() const;

 private:
  Place place_;
  bool inherit_;
  bool from_exec_;
  std::vector<UniqueFd> events_;
  std::vector<uint64_t> ids_;
};

}  // namespace scorch::counters
