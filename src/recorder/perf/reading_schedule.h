#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::recorder {

// Which thread's CPU time to read, and when. The kernel forgets a thread's time when it exits, so a young one
// is read often: the part of its life that no reading covers is then small, however soon it ends.
class ReadingSchedule {
 public:
  static constexpr uint64_t kShortestIntervalNs = 8'000'000;

  // A thread that has just started, and so has used nothing.
  void add_new(capture::Task task, uint64_t time_ns);
  // One that may have run before: its first reading is only a starting point. Ignores one that is known.
  void add_running(capture::Task task, uint64_t time_ns);
  void remove(int32_t tid);

  // UINT64_MAX if there is no thread.
  uint64_t next_due_ns() const { return queue_.empty() ? UINT64_MAX : queue_.begin()->first; }
  std::vector<capture::Task> due_by(uint64_t time_ns) const;

  // The sum of the latest readings.
  uint64_t used_ns() const;

  // Takes a reading, which is 0 for a thread that has gone. Gives the time used since the one before.
  std::optional<uint64_t> note(int32_t tid, uint64_t cpu_ns, uint64_t time_ns);

 private:
  struct Thread {
    int32_t pid;
    uint64_t seen_ns;
    std::optional<uint64_t> cpu_ns;
    uint64_t due_ns;
  };

  void add(int32_t tid, const Thread& thread);

  std::unordered_map<int32_t, Thread> threads_;
  std::set<std::pair<uint64_t, int32_t>> queue_;  // (due, tid)
};

}  // namespace scorch::recorder
