#pragma once

// Readers of /proc. A task can vanish at any moment, so each gives an empty result rather than failing.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace scorch::recorder {

struct TaskStat {
  std::string name;
  char state = '?';
  uint64_t threads = 0;
  uint64_t start_ticks = 0;
  uint16_t cpu = 0;

  bool is_dead() const { return state == 'Z' || state == 'X'; }
};

std::optional<TaskStat> parse_task_stat(std::string_view text);
std::optional<TaskStat> read_task_stat(pid_t pid, pid_t tid);

// The text after "NAME:" in a file laid out like /proc/PID/status.
std::string_view status_field(std::string_view status, std::string_view name);

}  // namespace scorch::recorder
