// Walks the Python frames of one thread that is not running: it is held, blocked, or interrupted by the BPF
// program. This is freestanding C, compiled both into scorch and for the kernel. The includer defines
// python_read, calls python_walk_begin, calls python_walk_step until that gives 0 or PYTHON_MAX_STEPS times,
// and takes walk->size bytes from walk->out. No step loops over the target's data, so bpf_loop can drive it.
#pragma once

#include "scorch/runtimes/python/code_walk.h"

enum python_step { PYTHON_NEXT_INTERPRETER, PYTHON_NEXT_THREAD, PYTHON_NEXT_FRAME, PYTHON_DEFINE };

PYTHON_INLINE struct python_header* python_header_of(struct python_walk* walk) {
  return (struct python_header*)walk->out;
}

// `thread_block` is the thread pointer, or any address in the C library's record of the thread. A thread
// state's id is the address of that record, in every version and pid namespace.
PYTHON_INLINE void python_walk_begin(struct python_walk* walk, const struct python_interpreter* python,
                                     __u32 tid, __u64 thread_block, __u64 time_ns) {
  walk->python = *python;
  walk->tid = tid;
  walk->thread_block = thread_block;
  // Each thread defines its code for itself, so only its own outputs need keep their order. It does so again
  // every second or so, which lets their reader forget.
  walk->epoch =
      python_mix(python_mix(thread_block + python->generation, tid), (time_ns >> 30) + (walk->dropped << 34));
  walk->code_type = walk->code = walk->name.object = walk->file.object = 0;
  walk->size = walk->depth = walk->definition_bytes = walk->several_interpreters = walk->hinted = 0;
  walk->interpreter = python_word_at(walk, python->runtime + python->layout.runtime_interpreters);
  walk->step = PYTHON_NEXT_INTERPRETER;
}

PYTHON_INLINE int python_next_interpreter(struct python_walk* walk) {
  const struct python_layout* layout = &walk->python.layout;
  const __u64 interpreter = walk->interpreter;
  if (!interpreter) return 0;
  const __u64 next = python_word_at(walk, interpreter + layout->interpreter_next);
  if (next) walk->several_interpreters = 1;
  walk->step = PYTHON_NEXT_THREAD;

  // The state that this thread had last time spares a search, and is checked like any other.
  const __u32 slot = walk->tid & (PYTHON_CACHE_SLOTS - 1);
  if (!walk->several_interpreters && !walk->hinted && walk->hints[slot].tid == walk->tid) {
    walk->hinted = 1;
    walk->thread = walk->hints[slot].thread;
    return 1;
  }
  walk->hinted = 0;
  walk->interpreter = next;
  walk->thread = python_word_at(walk, interpreter + layout->interpreter_threads);
  return 1;
}

PYTHON_INLINE int python_next_thread(struct python_walk* walk) {
  const struct python_layout* layout = &walk->python.layout;
  const __u64 thread = walk->thread;
  // The id comes after the other fields.
  if (!thread || !python_read_struct(walk, walk->other_bytes, layout->thread_id + 8, thread)) {
    walk->step = PYTHON_NEXT_INTERPRETER;
    return 1;
  }
  walk->thread = walk->hinted ? 0 : python_u64(walk->other_bytes, layout->thread_next);
  if (walk->thread_block - python_u64(walk->other_bytes, layout->thread_id) >= 4096) return 1;

  walk->frame = walk->cframe = python_u64(walk->other_bytes, layout->thread_frame);
  if (layout->cframe_previous) walk->frame = python_word_at(walk, walk->cframe + layout->cframe_frame);
  if (!walk->frame) return 1;

  const __u32 slot = walk->tid & (PYTHON_CACHE_SLOTS - 1);
  walk->hints[slot].tid = walk->tid;
  walk->hints[slot].thread = thread;
  if (!walk->size) python_output(walk, sizeof(struct python_header));
  python_header_of(walk)->outcome = PYTHON_UNREADABLE;
  python_header_of(walk)->minor_version = walk->python.minor_version;
  python_header_of(walk)->first_local = 0;
  walk->cycle_mark = walk->outermost = 0;
  walk->in_call = 0;
  walk->step = PYTHON_NEXT_FRAME;
  return 1;
}

// A chain that stops within a call was caught while the interpreter relinked it.
PYTHON_INLINE int python_end_of_frames(struct python_walk* walk) {
  if (walk->in_call) return 0;
  // 3.15 keeps a frame without code in every thread state, and so in one that has since been freed.
  if (!walk->outermost) walk->hints[walk->tid & (PYTHON_CACHE_SLOTS - 1)].tid = 0;
  python_header_of(walk)->outcome = PYTHON_WHOLE;
  python_header_of(walk)->first_local =
      walk->outermost ? python_word_at(walk, walk->outermost + walk->python.layout.frame_locals) : 0;
  walk->step = PYTHON_NEXT_THREAD;
  return walk->several_interpreters || !walk->outermost;
}

// In bytes from the start of the bytecode; to 3.10, as the frame has it.
PYTHON_INLINE __s32 python_instruction_offset(struct python_walk* walk) {
  const struct python_layout* layout = &walk->python.layout;
  if (layout->linkage == PYTHON_CALL_PER_FRAME)
    return (__s32)python_u32(walk->frame_bytes, layout->frame_instruction);
  __u64 bytecode = walk->code + layout->code_size;
  // Without the GIL, each thread runs its own copy. The array of them starts with its length.
  const __u64 copy =
      layout->frame_bytecode_copy ? python_u32(walk->frame_bytes, layout->frame_bytecode_copy) : 0;
  if (copy)
    bytecode =
        python_word_at(walk, python_u64(walk->code_bytes, layout->code_bytecode_copies) + 8 + 8 * copy);
  return (__s32)(python_u64(walk->frame_bytes, layout->frame_instruction) - bytecode);
}

PYTHON_INLINE int python_next_frame(struct python_walk* walk) {
  const struct python_layout* layout = &walk->python.layout;
  const __u64 frame = walk->frame;
  if (!frame) return python_end_of_frames(walk);
  if (frame == walk->cycle_mark) return 0;
  if (walk->depth >= PYTHON_MAX_DEPTH) {
    python_header_of(walk)->outcome = PYTHON_TOO_DEEP;
    return 0;
  }
  // Brent's way to find a cycle.
  if (!(walk->depth & (walk->depth - 1))) walk->cycle_mark = frame;
  ++walk->depth;

  if (!python_read_struct(walk, walk->frame_bytes, layout->frame_locals, frame)) return 0;
  walk->frame = python_u64(walk->frame_bytes, layout->frame_previous);
  const __u8 entry = walk->frame_bytes[layout->frame_entry & (PYTHON_MAX_STRUCT - 1)];
  const __u8 first_owner_without_code = 3;
  if (layout->linkage == PYTHON_ENTRY_FRAME && entry >= first_owner_without_code) {
    python_emit(walk, PYTHON_CALL, frame, 0);
    walk->in_call = 0;
    return 1;
  }

  // From 3.14 the low bits of a reference are flags.
  if (!python_identify(walk, python_u64(walk->frame_bytes, layout->frame_code) & ~7ULL)) return 0;
  python_emit(walk, PYTHON_FRAME, walk->code_id, python_instruction_offset(walk));
  walk->outermost = frame;
  walk->in_call = layout->linkage != PYTHON_CALL_PER_FRAME;
  walk->step = PYTHON_DEFINE;

  if (layout->linkage == PYTHON_ENTRY_FLAG && entry) {
    python_emit(walk, PYTHON_CALL, walk->cframe, 0);
    walk->in_call = 0;
    // A new C frame is linked in before it is filled, and until then names a frame of some earlier call.
    walk->cframe = python_word_at(walk, walk->cframe + layout->cframe_previous);
    return python_word_at(walk, walk->cframe + layout->cframe_frame) == walk->frame;
  }
  return 1;
}

PYTHON_INLINE int python_walk_step(struct python_walk* walk) {
  switch (walk->step) {
    case PYTHON_NEXT_INTERPRETER:
      return python_next_interpreter(walk);
    case PYTHON_NEXT_THREAD:
      return python_next_thread(walk);
    case PYTHON_NEXT_FRAME:
      return python_next_frame(walk);
    default:
      python_define(walk);
      walk->step = PYTHON_NEXT_FRAME;
      return 1;
  }
}
