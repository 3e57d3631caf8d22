#pragma once

// What is left to do of a system call that was cut short as if by a signal. Only x86-64 has these, since
// aarch64 overwrites a call's first argument with its result.

#include <optional>
#include <vector>

#include "scorch/capture/records.h"
#include "stopped_thread.h"

namespace scorch::recorder {

// The call that would move the next part of the data, after `done` bytes. Empty if all have been moved, or if
// the call can come up short for reasons of its own, as a read from a pipe can.
struct Remainder {
  CallEntry call;
  uint64_t bytes;
};
std::optional<Remainder> remainder_of(capture::Task task, const CallEntry& call, uint64_t done);

// For the calls that fail with EINTR and would start their whole wait again.
struct Timeout {
  uint64_t duration_ns;
  int64_t result;  // what the call returns when it runs out
};
std::optional<Timeout> timeout_of(capture::Task task, const CallEntry& call);

}  // namespace scorch::recorder
