#pragma once

// The second stack of a thread that runs Go.

#include "scorch/capture/go_thread.h"
#include "stack_copy.h"

// By tid.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 4096);
  __type(key, __s32);
  __type(value, struct GoThread);
} go_threads SEC(".maps");

static __always_inline __u64 go_word_at(void* unused, __u64 address) {
  __u64 word = 0;
  bpf_probe_read_user(&word, sizeof word, (void*)address);
  return word;
}

static __always_inline void send_other_go_stack(void* context, struct Outbox* out, __u64 sp) {
  const __s32 tid = out->snapshot.ids.tid;
  const struct GoThread* thread = bpf_map_lookup_elem(&go_threads, &tid);
  if (thread == NULL) return;
  const struct GoStack other = other_go_stack(thread, sp, go_word_at, NULL);
  out->snapshot.outer_stack_address = other.start;
  send_stack(context, out, kOuterStackPiece, other.start, other.size);
  if (other.first_word == 0) return;
  __builtin_memcpy(out->bytes, &other.first_word, sizeof other.first_word);
  send_piece(context, out, kOuterStackPiece, 0, sizeof other.first_word);
}
