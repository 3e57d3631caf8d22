#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "proc.h"
#include "scorch/capture/records.h"

namespace scorch::recorder {

// The traced threads of a command and its descendants, and the records that they give. Only the tracing
// thread may call the methods that stop or resume them.
class Tracees {
 public:
  struct Settings {
    uint64_t period_ns;
    uint32_t stack_bytes;
    bool off_cpu;
  };

  // The sink is borrowed. `command` is seized and has yet to exec.
  Tracees(pid_t command, Settings settings, capture::RecordSink& sink);

  // Asks each running thread to stop for a sample.
  void interrupt_running();
  // Handles a ptrace stop, and lets the thread go on.
  void on_stop(pid_t tid, int wait_status);
  // The thread is a zombie, so /proc still has its final CPU time.
  void on_exit(pid_t tid);

  void flush_cpu_time(uint64_t time_ns);
  void set_paused(bool paused, uint64_t time_ns);

 private:
  struct Thread {
    capture::Task task;
    std::string name;
    uint64_t cpu_ns = 0;        // at the last look
    uint64_t unsampled_ns = 0;  // used before that look, and given to no sample
    uint64_t written_ns = 0;
    uint32_t looks_asleep = 0;
    bool interrupted = false;
    bool waiting = false;
  };
  struct AddressSpace {
    uint64_t virtual_bytes = 0;
    uint64_t read_ns = 0;
    std::map<uint64_t, std::tuple<uint64_t, uint64_t, uint64_t>> code;  // start to length, offset and inode

    bool covers(uint64_t address) const;
  };

  Thread& find_or_adopt(pid_t tid);
  void on_exec(pid_t tid);
  void take_sample(Thread& thread);
  void refresh_mappings(capture::Task task, uint64_t virtual_bytes, uint64_t pc);
  uint64_t look_at_cpu_time(Thread& thread);
  void write_cpu_time(Thread& thread, uint64_t time_ns);
  void set_waiting(Thread& thread, bool waiting, uint64_t time_ns);

  const Settings settings_;
  capture::RecordSink& sink_;
  bool has_execed_ = false;
  bool paused_ = true;
  uint64_t rounds_ = 0;
  std::unordered_map<pid_t, Thread> threads_;
  std::unordered_map<pid_t, AddressSpace> spaces_;
  std::vector<std::byte> stack_;
};

}  // namespace scorch::recorder
