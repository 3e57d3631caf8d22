#pragma once

// Copies the live part of the current thread's stack.

#include "outbox.h"

enum {
  kPageBytes = 4096,
  kOrdinaryStackBytes = 64 << 10,
  kFarthestTop = 64 << 20,  // the kernel keeps twice this clear below the main stack
};

// By process: how much to copy of a stack with no known top, where the usual amount fell short.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1024);
  __type(key, __s32);
  __type(value, __u32);
} longer_copies SEC(".maps");

struct Range {
  __u64 start;
  __u64 end;
};

static long take_range(struct task_struct* task, struct vm_area_struct* area, struct Range* range) {
  *range = (struct Range){area->vm_start, area->vm_end};
  return 0;
}

// Empty while another thread is changing the mappings. In an interrupt this costs a second interrupt, to
// unlock them, so ordinary stacks do without it.
static __always_inline struct Range mapping_at(struct task_struct* task, __u64 address) {
  struct Range range = {0, 0};
  bpf_find_vma(task, address, take_range, &range, 0);
  return range;
}

// The C library puts a thread's control block just above its stack. A fiber's stack may merely lie near one.
static __always_inline bool is_threads_own(struct task_struct* task, __u64 sp, __u64 block) {
  if (task->pid == task->tgid) return false;
#ifdef __TARGET_ARCH_x86
  // The block starts with its own address, unlike what Go keeps in this register.
  __u64 first_word = 0;
  bpf_probe_read_user(&first_word, sizeof first_word, (void*)block);
  if (first_word != block) return false;
#endif
  return mapping_at(task, block - 1).start <= sp;
}

static __always_inline __u64 live_stack_bytes(struct task_struct* task, __s32 pid, __u64 sp) {
  // The outermost frame may be read a little past its end.
  const __u64 below_main_top = task->mm->start_stack + 16 - sp;
  if (below_main_top <= kOrdinaryStackBytes) return below_main_top;
  // Half-way through an exec, the registers are the old program's and the memory is the new one's.
  if (below_main_top <= kFarthestTop && !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
    return below_main_top;

  const __u64 block = thread_pointer(task);
  const __u64 below_block = block - sp;
  if (below_block <= kOrdinaryStackBytes) return below_block;
  if (below_block <= kFarthestTop && is_threads_own(task, sp, block)) return below_block;

  const __u32* longer = bpf_map_lookup_elem(&longer_copies, &pid);
  if (longer == NULL) return settings.unbounded_stack_bytes;
  const __u64 below_mapping_end = mapping_at(task, sp).end - sp;
  return below_mapping_end < *longer ? below_mapping_end : *longer;
}

struct StackCopy {
  void* context;
  struct Outbox* out;
  __u64 start;
  __u64 end;
  enum MessageKind kind;
};

static __always_inline void send_stack_piece(struct StackCopy* copy) {
  send_piece(copy->context, copy->out, copy->kind, copy->out->piece.offset, copy->out->piece.size);
}

// A page at a time, since one that was never touched cannot be read, and must not end the copy.
static long copy_page(__u64 index, struct StackCopy* copy) {
  struct Outbox* out = copy->out;
  const __u64 page = (copy->start & -(__u64)kPageBytes) + index * kPageBytes;
  const __u64 from = page > copy->start ? page : copy->start;
  if (from >= copy->end || out->failed) return 1;
  __u64 size = (copy->end < page + kPageBytes ? copy->end : page + kPageBytes) - from;
  __u64 filled = out->piece.size;
  barrier_var(size);
  barrier_var(filled);
  if (size > kPageBytes || filled > kPieceBytes - kPageBytes) return 1;

  const bool is_read = bpf_probe_read_user(out->bytes + filled, size, (void*)from) == 0;
  if (is_read && filled == 0) out->piece.offset = from - copy->start;
  if (is_read) out->piece.size = filled + size;
  if (!is_read || out->piece.size > kPieceBytes - kPageBytes) send_stack_piece(copy);
  return 0;
}

static __always_inline void send_stack(void* context, struct Outbox* out, enum MessageKind kind, __u64 sp,
                                       __u64 size) {
  struct StackCopy copy = {context, out, sp, sp + size, kind};
  bpf_loop(size / kPageBytes + 2, copy_page, &copy, 0);
  send_stack_piece(&copy);
}

struct SignalSearch {
  struct Range stack;
  __u64 interrupted_sp;
};

static long try_signal_frame(__u64 index, struct SignalSearch* search) {
  const __u64 address = (search->stack.end & -16ULL) - 16 * index;
  __u64 start_flags_size[3];
  bpf_probe_read_user(start_flags_size, sizeof start_flags_size, (void*)address);
  if (start_flags_size[0] != search->stack.start ||
      start_flags_size[2] != search->stack.end - search->stack.start)
    return 0;
  bpf_probe_read_user(&search->interrupted_sp, sizeof(__u64), (void*)address + kSpBeyondSignalStack);
  return 1;
}

// The signal's frame lies below a block of vector registers, whose size depends on the CPU. It is known by
// its description of the signal stack. 0 if there is none.
static __always_inline __u64 interrupted_sp(struct Range signal_stack, __u64 sp) {
  enum { kDeepestFrame = 16 << 10 };
  struct SignalSearch search = {signal_stack, 0};
  const __u64 used = signal_stack.end - sp;
  bpf_loop((used < kDeepestFrame ? used : kDeepestFrame) / 16, try_signal_frame, &search, 0);
  return search.interrupted_sp;
}
