#pragma once

#include <sys/types.h>

#include <vector>

namespace scorch::recorder {

struct Descendants {
  std::vector<pid_t> reachable;  // parents first
  size_t forbidden = 0;          // that belong to another user
};

// The running descendants of these processes, without scorch and what it has started.
Descendants descendants_of(const std::vector<pid_t>& ancestors);

}  // namespace scorch::recorder
