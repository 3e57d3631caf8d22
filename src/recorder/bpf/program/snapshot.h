#pragma once

// A thread's registers and stacks at one instant.

#include "go_stack.h"
#include "runtime_state.h"
#include "stack_copy.h"

// Fills in the registers that the thread had when it entered the kernel.
static __always_inline void take_saved_registers(struct Snapshot* snapshot, struct task_struct* task) {
  snapshot->user_mode = kNoUserMode;
  // There is no stack at the end of an exit, nor in the middle of an exec.
  if ((task->flags & kKernelThreadFlag) != 0 || BPF_CORE_READ(task, mm, start_stack) == 0) return;
  bpf_probe_read_kernel(snapshot->registers, kSavedRegisters * sizeof(__u64), (void*)bpf_task_pt_regs(task));
  // The kernel's workers inside a process, such as io_uring's, have an address of 0.
  if (snapshot->registers[kPcWord] != 0) snapshot->user_mode = user_mode_of(snapshot->registers[kModeWord]);
}

static __always_inline void take_kernel_chain(void* context, struct Snapshot* snapshot) {
  const long size = bpf_get_stack(context, snapshot->kernel_chain, sizeof snapshot->kernel_chain, 0);
  snapshot->kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

// Copying megabytes at every sample would be most of what the program does. So such samples are taken less
// often and weigh more. Stepping by an irrational share of a turn spreads them evenly, and in step with
// nothing.
static __always_inline bool survives_thinning(struct Outbox* out, __u64 stack_bytes) {
  enum { kBytesWorthASample = 512 << 10, kStep = 0x6a09e667 };  // the square root of 2, less 1
  const __u64 one_in = stack_bytes / kBytesWorthASample + 1;
  if (one_in == 1 || out->snapshot.weight == 0) return true;
  out->snapshot.weight *= one_in;
  out->thinning_phase += kStep;
  return out->thinning_phase * one_in >> 32 == 0;
}

static __always_inline __u64 within_limit(__u64 stack_bytes) {
  return stack_bytes < settings.most_stack_bytes ? stack_bytes : settings.most_stack_bytes;
}

// The current thread's, given its ids and registers. False if the snapshot is to be left out.
static __always_inline bool send_user_state(void* context, struct Outbox* out, struct task_struct* task) {
  // A task outside scorch's pid namespace has no mappings on record to unwind with.
  if (out->snapshot.user_mode == kNoUserMode || out->snapshot.ids.tid == 0) return true;
  if (settings.frame_pointers) {
    const long size = bpf_get_stack(context, out->bytes, kMaxChain * sizeof(__u64), BPF_F_USER_STACK);
    send_piece(context, out, kUserChainPiece, 0, size);
    return true;
  }
#ifndef __TARGET_ARCH_x86
  if (out->snapshot.user_mode != kUser64) return true;
#endif
  const __u64 sp = out->snapshot.registers[kSpWord];
  const struct Range signal_stack = {task->sas_ss_sp, task->sas_ss_sp + task->sas_ss_size};
  const bool is_in_handler = sp > signal_stack.start && sp < signal_stack.end;
  const __u64 own_sp = is_in_handler ? interrupted_sp(signal_stack, sp) : sp;
  const __u64 size = own_sp != 0 ? within_limit(live_stack_bytes(task, out->snapshot.ids.pid, own_sp)) : 0;
  if (!survives_thinning(out, size)) return false;
  out->snapshot.outer_stack_address = is_in_handler ? own_sp : 0;
  if (is_in_handler) send_stack(context, out, kStackPiece, sp, within_limit(signal_stack.end - sp));
  send_stack(context, out, is_in_handler ? kOuterStackPiece : kStackPiece, own_sp, size);
  if (!is_in_handler) send_other_go_stack(context, out, sp);
  send_runtime_state(context, out, task);
  return true;
}

static __always_inline void send_snapshot(void* context, struct Outbox* out) {
  __u64 frames = out->snapshot.kernel_frames;
  barrier_var(frames);
  if (frames <= kMaxChain)
    send(context, out, &out->snapshot, offsetof(struct Snapshot, kernel_chain) + frames * sizeof(__u64));
}
