#pragma once

// Readers of /proc. A task can vanish at any moment, so each gives an empty result rather than failing.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scorch/base/proc_status.h"
#include "scorch/capture/records.h"
#include "scorch/perf/task_stat.h"

namespace scorch::recorder {

using perf::parse_task_stat;
using perf::read_cpu_time_ns;
using perf::read_task_stat;
using perf::TaskStat;

// The value of the sysctl kernel.NAME.
std::optional<int> kernel_setting(const std::string& name);

std::vector<pid_t> all_processes();
std::vector<capture::Task> tasks_of(const std::vector<pid_t>& processes);
// The thread's own id when it is gone.
pid_t process_of(pid_t thread);

// The executable mappings in the text of /proc/PID/maps, which they borrow, without pid or time.
std::vector<capture::Mapping> parse_code_mappings(std::string_view maps);

// Writes the names and mappings that a running process made before we watched it.
void describe_process(pid_t pid, uint64_t time_ns, capture::RecordSink& sink);

}  // namespace scorch::recorder
