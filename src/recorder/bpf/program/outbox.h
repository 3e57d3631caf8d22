#pragma once

// Where messages are put together, and how they reach the CPU's ring.

#include "kernel.h"

struct Outbox {
  struct Snapshot snapshot;
  struct PieceHead piece;
  __u8 bytes[kPieceBytes];
  bool failed;  // the ring was full, so the rest of this snapshot is not sent
  __u32 thinning_phase;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, kLanes);
  __type(key, __u32);
  __type(value, struct Outbox);
} outboxes SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
} rings SEC(".maps");

static __always_inline struct Outbox* open_outbox(__u32 lane, enum MessageKind kind) {
  struct Outbox* out = bpf_map_lookup_elem(&outboxes, &lane);
  if (out == NULL) return NULL;
  out->snapshot.head = (struct MessageHead){kind, lane, out->snapshot.head.serial + 1};
  out->piece = (struct PieceHead){out->snapshot.head};
  out->failed = false;
  return out;
}

// The kernel counts each message that does not fit as lost, so a snapshot stops at its first.
static __always_inline void send(void* context, struct Outbox* out, void* message, __u64 size) {
  if (!out->failed && bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, message, size) != 0)
    out->failed = true;
}

// Sends the first `size` of out->bytes.
static __always_inline void send_piece(void* context, struct Outbox* out, enum MessageKind kind, __u32 offset,
                                       __u64 size) {
  barrier_var(size);
  if (size == 0 || size > kPieceBytes) return;
  out->piece.head.kind = kind;
  out->piece.offset = offset;
  out->piece.size = size;
  send(context, out, &out->piece, sizeof out->piece + size);
  out->piece.size = 0;
}
