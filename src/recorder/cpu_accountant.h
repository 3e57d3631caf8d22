#pragma once

#include <unordered_map>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::recorder {

// Turns context switches into each thread's CpuTime, and passes the other records on.
class CpuAccountant final : public capture::RecordSink {
 public:
  // `next` is borrowed. With `keep_switches` it gets the switches too.
  CpuAccountant(capture::RecordSink& next, bool keep_switches) : next_(next), keep_switches_(keep_switches) {}

  void write(const capture::Record& record) override;

  // Switches are reported from this time on. It is 0 for a command, whose exec record marks the moment.
  void resume(uint64_t time_ns);
  void pause(uint64_t time_ns);
  // Writes every thread's time up to now.
  void flush(uint64_t time_ns);

  // Events leave a task before it has finished exiting, so the kernel's total for a command is higher than
  // ours. This shares the difference among the processes that exited, and gives the command what they cannot
  // explain.
  void settle(uint64_t kernel_total_ns, capture::Task command, uint64_t time_ns);

 private:
  struct Thread {
    int32_t pid = -1;
    uint64_t running_since_ns = 0;  // 0 while it is off the CPU, or not known to be on it
    uint64_t unwritten_ns = 0;
    uint64_t written_ns = 0;
  };
  struct Exited {
    int32_t pid;
    uint32_t weight_ns;
  };

  Thread& seen_running(capture::Task task, uint64_t time_ns);
  void on_switch(const capture::Switch& change);
  void on_exec(const capture::Comm& comm);
  void on_exit(const capture::Exit& exit);
  void flush_thread(int32_t tid, Thread& thread, uint64_t time_ns);

  capture::RecordSink& next_;
  const bool keep_switches_;
  bool paused_ = true;
  uint64_t resumed_ns_ = 0;  // a thread that is first seen on a CPU has been there since; 0 if unknown
  uint64_t written_ns_ = 0;
  std::unordered_map<int32_t, Thread> threads_;
  std::vector<Exited> exited_;
};

}  // namespace scorch::recorder
