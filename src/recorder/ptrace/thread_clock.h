#pragma once

#include "proc.h"
#include "task_file.h"

namespace scorch::recorder {

// Decides when a thread is sampled, and what the sample weighs. Rounds come at random moments, and a thread
// that is on a CPU at one gets the round's whole weight, so every part of its running time is equally likely
// to be sampled. Weighing a sample by the time since the last would wrong the work just after a wake-up.
class ThreadClock {
 public:
  struct Round {
    uint64_t start_ns;  // from when the tracer has had its CPU
    uint64_t weight_ns;
    int cpu;  // the tracer's
    bool is_late;
  };

  explicit ThreadClock(capture::Task task)
      : stat_file_(task, "stat"),
        schedule_file_(task, "schedstat"),
        status_file_(task, "status"),
        task_(task) {}

  // True if the thread should now be interrupted.
  bool look(const Round& round);
  // For each of its stops: what the rounds since it was interrupted stand for.
  struct Shares {
    uint64_t running_ns = 0;  // the weight of a sample taken at this stop
    uint64_t delayed_ns = 0;  // waiting for a CPU, since the last such stop
  };
  Shares on_stop(bool is_in_call);

  // As of the last look that found anything changed.
  const TaskStat& stat() const { return stat_; }
  const TaskStat& update_stat();
  bool is_asleep() const { return asleep_since_ns_ != 0; }
  // 0 unless it is asleep. The true moment is earlier, by up to a round.
  uint64_t asleep_since_ns() const { return asleep_since_ns_; }
  // For a stopped thread: a moment no earlier than the start of the wait that the stop ended.
  uint64_t wait_began_ns();

  uint64_t cpu_ns() const { return counts_.cpu_ns; }
  // Waits for a CPU until now are forgotten.
  void update_cpu_time() {
    const SchedulerCounts counts = read_counts();
    counts_.cpu_ns = std::max(counts_.cpu_ns, counts.cpu_ns);
    told_delay_ns_ = counts.delay_ns;
  }

 private:
  SchedulerCounts read_counts();
  bool has_been_preempted();

  TaskFile stat_file_;
  TaskFile schedule_file_;
  TaskFile status_file_;
  capture::Task task_;
  TaskStat stat_;
  SchedulerCounts counts_;
  uint64_t turns_at_stop_ = 0;
  uint64_t told_delay_ns_ = 0;
  uint64_t carried_ns_ = 0;
  uint64_t preemptions_ = 0;
  bool may_have_given_way_ = false;  // to the tracer, in the awaited round
  uint64_t asleep_since_ns_ = 0;
  std::optional<Round> awaited_;  // the one in which it was interrupted
  uint64_t later_rounds_ns_ = 0;  // the weight of those since
};

}  // namespace scorch::recorder
