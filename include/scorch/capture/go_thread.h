#pragma once

// Go's runtime works, and calls C, on each thread's system stack. The callers are then on the goroutine's
// stack, which a sampler must copy at the same instant. This is C, so that the BPF program can share it.

#include <linux/types.h>

// Where the runtime describes one thread (its "m"). All but the id are addresses.
struct GoThread {
  __u64 system_goroutine_at;
  __u64 goroutine_at;
  __u64 id_at;
  __u64 id;              // threads that C made take turns with descriptions
  __u64 is_called_back;  // Go code has been seen under C code, whose frames are on the system stack
};

struct GoStack {
  __u64 start;
  __u64 size;
  __u64 first_word;  // unless 0, it belongs at the start of the copy
};

// A goroutine's bounds and saved stack pointer, at the same offsets in every release.
enum { kGoStackLow = 0, kGoStackHigh = 8, kGoSavedSp = 56, kGoSavedPc = 64, kMostGoStackBytes = 256 << 10 };

// Of the thread's two stacks, the live part of the one that `sp` is not on. It starts one word below the
// saved stack pointer, if there is one. `word_at` gives 0 for what it cannot read.
static inline __attribute__((always_inline)) struct GoStack other_go_stack(const struct GoThread* thread,
                                                                           __u64 sp,
                                                                           __u64 (*word_at)(void*, __u64),
                                                                           void* context) {
  enum { kUnsavedBytes = 32 << 10, kOutermostCBytes = 16 << 10 };
  struct GoStack other = {0, 0, 0};
  const __u64 goroutine = word_at(context, thread->goroutine_at);
  if (goroutine == 0 || word_at(context, thread->id_at) != thread->id) return other;
  const __u64 low = word_at(context, goroutine + kGoStackLow),
              high = word_at(context, goroutine + kGoStackHigh);
  if (sp - low < high - low) {
    if (!thread->is_called_back) return other;
    const __u64 system = word_at(context, thread->system_goroutine_at);
    other.start = word_at(context, system + kGoSavedSp) - 8;
    // The runtime only guesses at the top of a stack that C made.
    other.size = word_at(context, system + kGoStackHigh) + kOutermostCBytes - other.start;
  } else {
    // Calls to the vDSO save nothing here.
    const __u64 saved = word_at(context, goroutine + kGoSavedSp);
    other.start = saved - low < high - low     ? saved - 8
                  : high - low > kUnsavedBytes ? high - kUnsavedBytes
                                               : low;
    other.size = high - other.start;
    // A stack that has just grown lacks the return address there.
    if (other.start == saved - 8) other.first_word = word_at(context, goroutine + kGoSavedPc);
  }
  if (other.size > kMostGoStackBytes) other.size = kMostGoStackBytes;
  return other;
}
