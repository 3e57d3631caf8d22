#pragma once

// Which waits get a stack. A quiet program has all of them kept. A busy one has every long one kept, and
// short ones in proportion to their length, so that each thread's total stays true.

#include "../wait_messages.h"
#include "kernel.h"

// When this CPU will have paid for the snapshots that it has taken.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} paid_up SEC(".maps");

enum {
  kSnapshotPriceNs = 1000 * 1000,
  kCreditNs = 200 * 1000 * 1000,
  kDebtPerLongNs = 16,  // beyond the credit, this much debt makes "long" a nanosecond longer
};

// The weight of a wait, or 0 to leave it out.
static __always_inline __u64 choose_wait(struct WaitMarks* marks, __u64 length_ns, __u64 now_ns) {
  const __u32 only = 0;
  __u64* paid_up_ns = bpf_map_lookup_elem(&paid_up, &only);
  if (paid_up_ns == NULL || length_ns == 0) return 0;
  const __u64 debt_ns = *paid_up_ns > now_ns ? *paid_up_ns - now_ns : 0;
  __u64 long_ns = debt_ns > kCreditNs ? (debt_ns - kCreditNs) / kDebtPerLongNs : 0;
  if (long_ns > kAlwaysKeptNs) long_ns = kAlwaysKeptNs;

  __u64 weight_ns = length_ns;
  if (length_ns < long_ns) {
    if (marks->gap_ns == 0) {
      marks->gap_ns = long_ns;
      marks->left_ns = bpf_get_prandom_u32() % long_ns;
    }
    if (length_ns <= marks->left_ns) {
      marks->left_ns -= length_ns;
      return 0;
    }
    // Uneven gaps keep step with no loop, and no short wait spans one.
    weight_ns = marks->gap_ns;
    marks->gap_ns = long_ns + bpf_get_prandom_u32() % (long_ns / 2 + 1);
    marks->left_ns += marks->gap_ns - length_ns;
  }
  if (long_ns < kAlwaysKeptNs) *paid_up_ns = now_ns + debt_ns + kSnapshotPriceNs;
  return weight_ns;
}
