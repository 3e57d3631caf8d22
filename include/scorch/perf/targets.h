#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

namespace scorch::perf {

// "0,2-3" as sorted, distinct numbers. Throws UsageError.
std::vector<int> parse_cpu_list(std::string_view text);
// The same, and every CPU must be online.
std::vector<int> parse_online_cpus(std::string_view text);
std::vector<int> online_cpus();

// "12,34" as sorted, distinct process or thread ids. Throws UsageError.
std::vector<pid_t> parse_id_list(std::string_view text);
// Sorted; empty when the process is gone.
std::vector<pid_t> threads_of(pid_t process);

}  // namespace scorch::perf
