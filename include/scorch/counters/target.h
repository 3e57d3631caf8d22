#pragma once

#include <sys/types.h>

#include <vector>

namespace scorch::counters {

// What to count: tasks, or else whole CPUs.
struct Target {
  std::vector<pid_t> processes;  // every thread of each
  std::vector<pid_t> threads;
  std::vector<int> cpus;   // everything that runs on them; used only when there are no tasks
  bool inherit = true;     // also the threads and processes that the tasks start
  bool from_exec = false;  // the task is held before its exec, which starts the counters

  static Target held_command(pid_t pid) { return {.threads = {pid}, .from_exec = true}; }
  bool is_cpu_wide() const { return processes.empty() && threads.empty(); }
};

}  // namespace scorch::counters
