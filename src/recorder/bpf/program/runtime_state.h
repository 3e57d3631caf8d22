#pragma once

// What an interpreter keeps outside the stack, read at the instant of the sample.

#include "../interpreter_messages.h"
#include "outbox.h"
#include "scorch/runtimes/python/frame_walk.h"

// By process.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, kMaxInterpreters);
  __type(key, __s32);
  __type(value, struct KnownInterpreter);
} interpreters SEC(".maps");

// By program, with the address counted from the start of its code.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 64);
  __type(key, struct ProgramShape);
  __type(value, struct KnownInterpreter);
} python_programs SEC(".maps");

// The walks are large, so the sampler makes them only when it meets an interpreter.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint(max_entries, 1);
  __type(key, __u32);
  __array(
      values, struct {
        __uint(type, BPF_MAP_TYPE_ARRAY);
        __uint(map_flags, BPF_F_INNER_MAP);
        __uint(max_entries, 1);
        __uint(key_size, sizeof(__u32));
        __uint(value_size, sizeof(struct python_walk));
      });
} python_walks SEC(".maps");

PYTHON_INLINE int python_read(struct python_walk* walk, void* to, __u32 size, __u64 address) {
  return bpf_probe_read_user(to, size, (void*)address) == 0;
}

struct StateCopy {
  void* context;
  struct Outbox* out;
  struct python_walk* walk;
};

static long take_python_step(__u64 index, struct StateCopy* copy) { return !python_walk_step(copy->walk); }

static long send_state_piece(__u64 index, struct StateCopy* copy) {
  const __u32 offset = index * kPieceBytes;
  __u64 size = copy->walk->size - offset;
  if (size > kPieceBytes) size = kPieceBytes;
  barrier_var(size);
  if (size > kPieceBytes) return 1;
  bpf_probe_read_kernel(copy->out->bytes, size, copy->walk->out + python_bounded(offset, PYTHON_MAX_OUTPUT));
  send_piece(copy->context, copy->out, kRuntimePiece, offset, size);
  return 0;
}

// Runs in the sampled thread, whose ids and registers are in out->snapshot. Pieces of kind kRuntimePiece
// become Sample::runtime_state.
static __always_inline void send_runtime_state(void* context, struct Outbox* out, struct task_struct* task) {
  const __u32 first = 0;
  void* walks = bpf_map_lookup_elem(&python_walks, &first);
  if (walks == NULL || out->failed) return;
  const __u64 code_start = task->mm->start_code;
  const struct ProgramShape shape = {task->mm->end_code - code_start, task->mm->end_data - code_start};
  const struct KnownInterpreter* known = bpf_map_lookup_elem(&python_programs, &shape);
  if (known == NULL) known = bpf_map_lookup_elem(&interpreters, &out->snapshot.ids.pid);
  if (known == NULL) return;
  const __u32 slot = out->snapshot.head.lane * known->cpus + bpf_get_smp_processor_id();
  struct python_walk* walk = bpf_map_lookup_elem(walks, &slot);
  if (walk == NULL) return;

  struct python_interpreter python = known->python;
  python.runtime += code_start * known->is_relative;
  python_walk_begin(walk, &python, out->snapshot.ids.tid, thread_pointer(task), bpf_ktime_get_ns());
  struct StateCopy copy = {context, out, walk};
  bpf_loop(PYTHON_MAX_STEPS, take_python_step, &copy, 0);
  bpf_loop((walk->size + kPieceBytes - 1) / kPieceBytes, send_state_piece, &copy, 0);
  if (out->failed) ++walk->dropped;
}

// A forked process has its parent's interpreter, and is sampled long before the sampler hears of it.
static __always_inline void inherit_interpreter(__s32 pid, __s32 parent) {
  const struct KnownInterpreter* known = bpf_map_lookup_elem(&interpreters, &parent);
  if (known != NULL) bpf_map_update_elem(&interpreters, &pid, known, BPF_ANY);
}
