#pragma once

// What the BPF program and the sampler agree on about waits. It is both C and C++.

#include "messages.h"

#ifdef __cplusplus
namespace scorch::recorder::bpf {
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

enum {
  kMaxWaitingThreads = 1 << 15,
  kAlwaysKeptNs = 10 * 1000 * 1000,  // no wait this long is left out
};

enum ThreadPhase { kRunning, kBlocked, kRunnable };

// Short waits are laid end to end, and one is kept wherever a mark falls. It weighs the gap before that mark.
struct WaitMarks {
  __u32 gap_ns;
  __u32 left_ns;  // to the next mark
};

// A target thread, by its tid. The sampler reads these too, for the waits that have not ended.
struct ThreadState {
  __s32 pid;
  __u32 phase;
  __u64 since_ns;           // when it last left or got a CPU
  __u64 woken_ns;           // for kRunnable: when it became so
  __u64 blocked_weight_ns;  // of the wait that then ended; 0 if it is left out
  __u64 ran_ns;             // until since_ns
  __u64 charged_ns;         // the scheduler's count of its CPU time when it got the CPU; 0 if not known
  __u64 switching_ns;       // of ran_ns, what fell in a wait and is still to be taken from one
  __u64 owes_stack_since_ns;
  __u64 owed_sp;
  struct WaitMarks blocked_marks;
  struct WaitMarks runnable_marks;
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)

#ifdef __cplusplus
}  // namespace scorch::recorder::bpf
#endif
