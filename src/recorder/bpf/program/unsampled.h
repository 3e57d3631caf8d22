#pragma once

// CPU time that no sample stands for: the ring was full, or the clock was throttled or held up.

#include "targets.h"

// Nanoseconds by thread. The sampler takes them out.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1024);
  __type(key, struct Ids);
  __type(value, __u64);
} unsampled SEC(".maps");

struct LastTick {
  __u64 time_ns;
  __u64 watched_since_ns;
};

// One for each of the accounted clock's timers.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 2);
  __type(key, __u32);
  __type(value, struct LastTick);
} last_ticks SEC(".maps");

// A late timer leaves out the ticks that it has missed, and keeps to the times of the rest.
static __always_inline __u64 count_skipped_ticks(__u32 timer, __u64 period_ns) {
  struct LastTick* last = bpf_map_lookup_elem(&last_ticks, &timer);
  if (last == NULL) return 0;
  const struct LastTick now = {bpf_ktime_get_ns(), watched_since_ns()};
  const __u64 periods = (now.time_ns - last->time_ns) / period_ns;
  if (now.watched_since_ns != last->watched_since_ns || periods == 0) {
    *last = now;
    return 0;
  }
  last->time_ns += periods * period_ns;
  return periods - 1;
}

static __always_inline void add_unsampled(struct Ids ids, __u64 time_ns) {
  if (time_ns == 0) return;
  __u64* total_ns = bpf_map_lookup_elem(&unsampled, &ids);
  if (total_ns != NULL) {
    __sync_fetch_and_add(total_ns, time_ns);
  } else {
    bpf_map_update_elem(&unsampled, &ids, &time_ns, BPF_NOEXIST);
  }
}
