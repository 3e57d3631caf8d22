// Runs in the kernel at each sample of a whole CPU. It drops what is not a target's, and copies the rest into
// the CPU's ring. It does not unwind.

#include "snapshot.h"
#include "targets.h"
#include "unsampled.h"
#include "waits.h"

// The kernel lets only a program with a GPL-compatible licence read memory.
char licence[] SEC("license") = "Dual MIT/GPL";

struct Countdown {
  __u64 count;
  __u64 period;
  __u64 since_ns;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, kMaxEvents);
  __type(key, __u32);
  __type(value, struct Countdown);
} countdowns SEC(".maps");

// Counting here leaves out other processes' occurrences. Returns the weight of this one's sample, or 0.
static __always_inline __u64 count_occurrence(__u32 event, struct Pace pace) {
  struct Countdown* countdown = bpf_map_lookup_elem(&countdowns, &event);
  if (countdown == NULL) return 0;
  const __u64 count = ++countdown->count;
  if (count < (pace.period != 0 ? pace.period : countdown->period)) return 0;
  countdown->count = 0;
  if (pace.period != 0) return count;

  // The next period would have given the wanted interval, but rises only gradually, since events come in
  // bursts.
  const __u64 now_ns = bpf_ktime_get_ns();
  const __u64 fitting = count * pace.interval_ns / (now_ns - countdown->since_ns + 1);
  const __u64 most = count + count / 4 + 1;
  countdown->period = fitting < most ? (count + fitting) / 2 : most;
  countdown->since_ns = now_ns;
  return count;
}

// Null unless the current thread is to be sampled now. `weight` is what the kernel or the clock gives it.
static __always_inline struct Outbox* begin_sample(struct task_struct* task, __u32 event, __u64 weight) {
  if (task->pid == 0 && !settings.idle) return NULL;
  const struct Ids ids = ids_of(task);
  if (!is_target(ids)) return NULL;
  const struct Pace pace = {settings.paces[event].period, settings.paces[event].interval_ns};
  if ((pace.period | pace.interval_ns) != 0) weight = count_occurrence(event, pace);
  struct Outbox* out = weight != 0 ? open_outbox(kSampleLane, kSampleMessage) : NULL;
  if (out == NULL) return NULL;
  out->snapshot.ids = ids;
  out->snapshot.event = event;
  out->snapshot.weight = weight;
  take_saved_registers(&out->snapshot, task);
  return out;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data* context) {
  const union Cookie cookie = {bpf_get_attach_cookie(context)};
  const __u64 period = context->sample_period;
  const bool is_accounted = cookie.fields.event == settings.accounted_clock;
  const __u64 skipped = is_accounted ? count_skipped_ticks(cookie.fields.timer, period) : 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct Outbox* out = begin_sample(task, cookie.fields.event, cookie.fields.weight ?: period);
  if (out == NULL) return 0;

  if (user_mode_of(context->registers[kModeWord]) == kNoUserMode) {
    take_kernel_chain(context, &out->snapshot);
  } else {
    // A precise event's address is not where the interrupt came.
    out->snapshot.registers[kPcWord] = context->registers[kPcWord];
    out->snapshot.kernel_frames = 0;
  }
  if (send_user_state(context, out, task)) send_snapshot(context, out);
  if (is_accounted)
    add_unsampled(out->snapshot.ids,
                  skipped * cookie.fields.weight + (out->failed ? out->snapshot.weight : 0));
  return 0;  // the kernel writes no sample of its own
}

// Attached once, this runs on every CPU, whether or not its event is enabled.
SEC("tracepoint")
int on_tracepoint(void* context) {
  const union Cookie cookie = {bpf_get_attach_cookie(context)};
  struct task_struct* task = bpf_get_current_task_btf();
  struct Outbox* out = watched_since_ns() != 0 ? begin_sample(task, cookie.fields.event, 1) : NULL;
  if (out != NULL) {
    take_kernel_chain(context, &out->snapshot);
    if (send_user_state(context, out, task)) send_snapshot(context, out);
  }
  return 1;  // 0 would hide the occurrence from everyone else's events
}
