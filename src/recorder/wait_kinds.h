#pragma once

#include <sys/types.h>

#include <cstdint>

#include "scorch/base/wait_kind.h"

namespace scorch::recorder {

// What a thread was doing when it blocked.
struct BlockedCall {
  int64_t number = -1;  // of this machine's system calls; -1 outside one, as in a page fault
  uint64_t first_argument = 0;
  uint64_t second_argument = 0;
  mode_t file_mode = 0;           // of the descriptor that the first argument would be; 0 if there is none
  bool waits_for_device = false;  // the kernel counts it as iowait
};

WaitKind wait_kind(const BlockedCall& call);

}  // namespace scorch::recorder
