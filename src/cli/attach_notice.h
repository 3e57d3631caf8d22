#pragma once

#include <sys/types.h>

#include <vector>

namespace scorch::cli {

// Says so if these processes already have children, which attaching does not reach. A server's first process
// often does none of its work.
void name_children_left_out(const std::vector<pid_t>& pids);

}  // namespace scorch::cli
