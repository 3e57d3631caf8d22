#pragma once

// A thread can have one tracer. So that debuggers and LeakSanitizer work, we watch their system calls, and
// let go of whatever they are about to trace.

#include <map>

#include "scorch/capture/records.h"
#include "stopped_thread.h"

namespace scorch::recorder {

class RivalTracers {
 public:
  // Whether the program that the process has just started may use ptrace.
  bool is_one(pid_t pid);

 private:
  std::map<std::tuple<dev_t, ino_t, time_t>, bool> known_;
};

struct TracingClaim {
  pid_t id;
  bool whole_process;
};

// What that thread's call would have another tracer take, if anything.
std::optional<TracingClaim> claim_of(capture::Task task, const CallEntry& call);

}  // namespace scorch::recorder
