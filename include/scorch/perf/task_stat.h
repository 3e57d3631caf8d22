#pragma once

// What /proc says of one task. It can vanish at any moment, so each gives an empty result rather than
// failing.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace scorch::perf {

struct TaskStat {
  struct Used {
    uint64_t user_ns = 0;  // in whole clock ticks
    uint64_t system_ns = 0;
    uint64_t page_faults = 0;
  };

  std::string name;
  char state = '?';
  uint64_t threads = 0;
  uint64_t start_ticks = 0;
  uint64_t virtual_bytes = 0;
  uint16_t cpu = 0;
  pid_t parent = 0;
  Used own;
  Used children;  // those that the process has waited for

  bool is_dead() const { return state == 'Z' || state == 'X'; }
};

// The text of /proc/PID/stat, which is for the whole process, or of /proc/PID/task/TID/stat.
std::optional<TaskStat> parse_task_stat(std::string_view text);
std::optional<TaskStat> read_task_stat(pid_t pid, pid_t tid);

// Exact for a thread that is off the CPU, and up to a scheduler tick old for one that is on it. A kernel
// without schedstat gives clock ticks. 0 if the thread is gone.
uint64_t read_cpu_time_ns(pid_t pid, pid_t tid);

}  // namespace scorch::perf
