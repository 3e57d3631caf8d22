#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "scorch/base/mapped_file.h"
#include "scorch/base/unique_fd.h"
#include "scorch/counters/counter_set.h"
#include "scorch/perf/ring_reader.h"

namespace scorch::counters {

// Counts context switches and migrations without privilege. Their counters need kernel mode, but anyone may
// have a record of each switch of their own tasks, and a thread here tallies those.
class SwitchLog {
 public:
  struct Counts {
    RawCount switches;
    RawCount migrations;
  };

  // Null when the kernel refuses.
  static std::unique_ptr<SwitchLog> open(const Target& target, const std::vector<pid_t>& threads);
  ~SwitchLog();

  void enable() const;
  void disable() const;
  Counts read();

 private:
  // It belongs to an idle event on this process, so that it outlives any of the tasks.
  struct Ring {
    int cpu;
    UniqueFd owner;
    MappedRegion region;
    perf::RingReader reader;
  };

  bool add_ring(int cpu);
  bool add_event(const Target& target, pid_t thread, const Ring& ring);
  void keep_draining();
  void drain();

  std::vector<Ring> rings_;
  std::vector<UniqueFd> events_;
  bool from_exec_ = false;
  bool reads_lost_ = true;
  UniqueFd stop_;
  std::thread drainer_;

  std::mutex mutex_;  // guards the readers and all below
  std::unordered_map<uint32_t, int> last_cpu_;
  uint64_t switches_ = 0, migrations_ = 0, lost_ = 0;
};

}  // namespace scorch::counters
