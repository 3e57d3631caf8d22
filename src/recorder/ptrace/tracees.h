#pragma once

#include <sys/ptrace.h>

#include <random>
#include <unordered_map>
#include <vector>

#include "call_repair.h"
#include "hold/stack_copier.h"
#include "hold/wait_sampler.h"
#include "mapping_watch.h"
#include "rival_tracers.h"
#include "scorch/recorder/recorder.h"
#include "thread_clock.h"

namespace scorch::capture {
class StateReader;
}

namespace scorch::recorder {

// The traced threads of a command and its descendants, and the records that they give. Only the tracing
// thread may call the methods that stop or resume them.
class Tracees {
 public:
  static constexpr long kOptions = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                                   PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;

  // The options and the sink are borrowed. `command` is seized and has yet to exec.
  Tracees(pid_t command, const RecordOptions& options, capture::RecordSink& sink);
  ~Tracees();

  // Asks each running thread to stop for a sample.
  void interrupt_running(const ThreadClock::Round& round);
  // Ends the repaired waits whose time is up, and returns when the next is due.
  uint64_t interrupt_overdue();
  // Handles a ptrace stop, and lets the thread go on.
  void on_stop(pid_t tid, int wait_status);
  // The thread is a zombie, so /proc still has its final CPU time. `reap` makes it go.
  void on_exit(pid_t tid, const std::function<void()>& reap);

  // Writes the mappings that a sample from another source, taken at `pc`, may need.
  void refresh_mappings(capture::Task task, uint64_t pc);
  // Before the exec: such a sample may be handled only as its process ends, so stop each one there.
  void read_mappings_at_exits() { stops_at_exits_ = true; }

  bool has(pid_t tid) const { return threads_.contains(tid); }
  // The rest can be left as they are, but not a thread whose registers we have changed. Returns whether any
  // such has yet to stop and be let go.
  bool let_go_of_repairs();

  void flush_cpu_time(uint64_t time_ns);
  void set_paused(bool paused, uint64_t time_ns);

 private:
  struct Thread {
    explicit Thread(capture::Task task) : task(task), clock(task) {}

    capture::Task task;
    std::string name;
    ThreadClock clock;
    CallRepair repair;
    uint64_t written_ns = 0;
    uint64_t waiting_since_ns = 0;
    bool leaving = false;
  };
  struct Process {
    explicit Process(pid_t pid) : mappings(pid) {}

    MappingWatch mappings;
    size_t threads = 0;
    bool is_rival = false;
  };

  Thread& find_or_adopt(pid_t tid);
  Process& process_of(const Thread& thread) {
    return processes_.try_emplace(thread.task.pid, thread.task.pid).first->second;
  }
  void on_exec(pid_t tid);
  void forget(pid_t tid);
  std::optional<capture::Sample> read_sample(Thread& thread, const user_regs_struct& native);
  void resume(Thread& thread, int signal);
  void yield_to_rival(Thread& thread, const CallEntry& call);
  void resume_rivals();
  void write_cpu_time(Thread& thread, uint64_t time_ns);
  void set_waiting(Thread& thread, uint64_t since_ns, uint64_t time_ns);

  const RecordOptions& options_;
  std::unique_ptr<WaitSampler> waits_;
  capture::RecordSink& sink_;
  bool stops_at_exits_ = false;
  bool has_execed_ = false;
  bool paused_ = true;
  std::unordered_map<pid_t, Thread> threads_;
  std::unordered_map<pid_t, Process> processes_;
  std::unordered_map<pid_t, capture::Task> creators_;
  std::map<pid_t, uint64_t> deadlines_;
  size_t long_sleepers_ = 0;
  std::minstd_rand random_{std::random_device{}()};

  RivalTracers rivals_;
  std::vector<pid_t> stopped_rivals_;  // until every thread that is leaving has left
  bool noted_rival_ = false;

  StackCopier copier_;
  std::unique_ptr<capture::StateReader> state_reader_;
  Registers registers_;
  WholeStack stack_;
};

}  // namespace scorch::recorder
