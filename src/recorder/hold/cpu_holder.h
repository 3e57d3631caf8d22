#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "newest_sample.h"
#include "scorch/capture/stack_requests.h"
#include "stack_copier.h"
#include "task_file.h"

namespace scorch::recorder {

// A thread that is bound to one CPU, and is woken by SIGIO at each sample there. The scheduler runs it in
// place of the sampled thread before that one executes another instruction, so it can read that thread's
// memory as it was at the sample. Nothing is traced or signalled, so the program can notice nothing but the
// delay. The scheduler may decide otherwise, so each reading is checked, and dropped if the thread has run.
class CpuHolder {
 public:
  enum class Outcome : uint8_t { NotWanted, Held, Moved, Unreadable };

  struct Reading {
    int32_t tid = 0;
    uint64_t time_ns = 0;
    Outcome outcome = Outcome::Moved;
    WholeStack stack;  // empty unless it was requested
    std::vector<std::byte> runtime_state;
  };

  struct Settings {
    capture::StackRequests& requests;
    std::function<bool(uint64_t time_ns)> will_be_kept;  // false for a sample that is to be thinned out
    std::function<void()> on_filling;                    // the ring should be drained now
  };

  // Starts the thread. The settings are borrowed.
  CpuHolder(int cpu, NewestSample ring, const Settings& settings);
  ~CpuHolder() { stop(); }

  // Ends the thread. What it has read can still be taken.
  void stop();

  // The thread to signal; 0 if we may not run on that CPU.
  pid_t thread_id() const { return thread_id_; }

  // For the drainer, in the order of the samples: gives the reading for this one, which may still be under
  // way. `reading` holds the previous one, whose buffers are taken back. False if it came too late.
  bool take(const capture::Sample& sample, Reading& reading);

 private:
  void run();
  void on_sample(const NewestSample::Head& head);
  Outcome read(const NewestSample::Head& head, capture::StackRequests::Request request, Reading& into);
  bool has_had_cpu_since(const NewestSample::Head& head);
  bool is_still_here(capture::Task task);

  const int cpu_;
  const Settings& settings_;
  pid_t thread_id_ = 0;

  // The thread's own.
  NewestSample ring_;
  StackCopier copier_;
  std::unique_ptr<capture::StateReader> state_reader_;
  TaskFile own_schedule_{"/proc/thread-self/schedstat"};
  SchedulerCounts counts_;
  std::unordered_map<int32_t, TaskFile> stat_files_;

  std::mutex mutex_;  // guards the next five
  std::condition_variable finished_one_;
  std::deque<Reading> ready_;
  std::vector<Reading> spare_;
  uint64_t begun_ns_ = 0;     // the time of the last sample that it has looked at
  uint64_t finished_ns_ = 0;  // and of the last that it is done with

  std::atomic<uint64_t> ready_bytes_{0};
  std::atomic<bool> lost_state_{false};
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace scorch::recorder
