#pragma once

// Times each wait of the targets at the scheduler's tracepoints. A thread's stack does not change while it
// waits, so it is copied only when the thread resumes, and only if the wait proved worth keeping.

#include "snapshot.h"
#include "targets.h"
#include "wait_choice.h"

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);  // raised when waits are recorded
  __type(key, __s32);
  __type(value, struct ThreadState);
} threads SEC(".maps");

// scorch's own waits would give it a record for each record that it takes.
static __always_inline bool can_wait(struct task_struct* task, struct Ids ids) {
  return ids.tid != 0 && is_target(ids) && ids.pid != settings.own_pid && (task->flags & kExitingFlag) == 0;
}

// A thread that is new to us has been in `phase` since `since_ns`.
static __always_inline struct ThreadState* state_of(struct Ids ids, enum ThreadPhase phase, __u64 since_ns) {
  struct ThreadState* state = bpf_map_lookup_elem(&threads, &ids.tid);
  if (state != NULL) return state;
  const struct ThreadState fresh = {
      .pid = ids.pid, .phase = phase, .since_ns = since_ns, .woken_ns = since_ns};
  bpf_map_update_elem(&threads, &ids.tid, &fresh, BPF_NOEXIST);
  return bpf_map_lookup_elem(&threads, &ids.tid);
}

static __always_inline struct Outbox* begin_message(enum Lane lane, enum MessageKind kind, struct Ids ids) {
  struct Outbox* out = open_outbox(lane, kind);
  if (out == NULL) return NULL;
  out->snapshot.ids = ids;
  out->snapshot.weight = out->snapshot.event = out->snapshot.kernel_frames = 0;
  out->snapshot.user_mode = kNoUserMode;
  return out;
}

static __always_inline __u16 mode_of_descriptor(struct task_struct* task, __u64 descriptor) {
  const struct fdtable* table = BPF_CORE_READ(task, files, fdt);
  struct file* file = NULL;
  if ((__u32)descriptor >= BPF_CORE_READ(table, max_fds)) return 0;
  bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + (__u32)descriptor);
  return BPF_CORE_READ(file, f_inode, i_mode);
}

static __always_inline __s32 system_call_of(struct task_struct* task) {
  __s32 number = -1;
  bpf_probe_read_kernel(&number, sizeof number, (__u64*)bpf_task_pt_regs(task) + kCallNumberWord);
  return number;
}

// The task is about to get the CPU, so its kernel stack is still as it left it.
static __always_inline void send_wait(void* context, struct task_struct* task, struct Ids ids,
                                      struct ThreadState* state, __u64 runnable_weight_ns, __u64 now_ns) {
  struct Outbox* out = begin_message(kWaitLane, kWaitMessage, ids);
  if (out == NULL) return;
  struct Snapshot* snapshot = &out->snapshot;
  take_saved_registers(snapshot, task);
  const long size = bpf_get_task_stack(task, snapshot->kernel_chain, sizeof snapshot->kernel_chain, 0);
  snapshot->kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;

  struct WaitFacts* wait = &snapshot->wait;
  *wait = (struct WaitFacts){state->since_ns, state->woken_ns, now_ns, state->blocked_weight_ns,
                             runnable_weight_ns};
  wait->call = snapshot->user_mode == kUser64 ? system_call_of(task) : -1;
  bpf_probe_read_kernel(&wait->first_argument, sizeof(__u64),
                        (__u64*)bpf_task_pt_regs(task) + kFirstArgumentWord);
  wait->second_argument = snapshot->registers[kSecondArgumentWord];
  wait->file_mode = mode_of_descriptor(task, wait->first_argument);
  wait->waits_for_device = BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
  const bool is_in_call = wait->call >= 0 && state->woken_ns != state->since_ns;
  wait->stack_follows = snapshot->user_mode != kNoUserMode && (settings.sees_each_resume || is_in_call);
  if (wait->stack_follows && state->owes_stack_since_ns == 0) {
    state->owes_stack_since_ns = state->since_ns;
    state->owed_sp = snapshot->registers[kSpWord];
  }
  send_snapshot(context, out);
}

// It is the stack of the waits that began from `since_ns` on.
static __always_inline void send_waiters_stack(void* context, struct task_struct* task, struct Ids ids,
                                               __u64 since_ns, __u64 expected_sp) {
  struct Outbox* out = begin_message(kWaitLane, kWaitStackMessage, ids);
  if (out == NULL) return;
  take_saved_registers(&out->snapshot, task);
  if (expected_sp != 0 && out->snapshot.registers[kSpWord] != expected_sp) return;
  out->snapshot.wait.left_ns = since_ns;
  send_user_state(context, out, task);
  send_snapshot(context, out);
}

static __always_inline void leave_cpu(void* context, struct task_struct* task, struct Ids ids, bool preempted,
                                      __u64 now_ns) {
  struct ThreadState* state = state_of(ids, kRunning, now_ns);
  if (state == NULL) return;
  if (state->phase == kRunning) {
    // The scheduler counts the work of switching to a thread as that thread's CPU time, not as its wait.
    const __u64 seen_ns = now_ns - state->since_ns;
    const __u64 charged_ns = state->charged_ns != 0 ? task->se.sum_exec_runtime - state->charged_ns : 0;
    const __u64 switching_ns = charged_ns > seen_ns ? charged_ns - seen_ns : 0;
    state->ran_ns += seen_ns + switching_ns;
    state->switching_ns += switching_ns;
  }
  const bool blocks = !preempted && task->__state != 0;
  state->since_ns = state->woken_ns = now_ns;
  state->blocked_weight_ns = 0;
  state->phase = blocks ? kBlocked : kRunnable;
  if (!settings.sees_each_resume && (!blocks || system_call_of(task) < 0))
    send_waiters_stack(context, task, ids, now_ns, 0);
}

static __always_inline void get_cpu(void* context, struct task_struct* task, struct Ids ids, __u64 now_ns) {
  struct ThreadState* state = state_of(ids, kRunnable, now_ns);
  if (state == NULL) return;
  // If it still counts as blocked, its wake-up came just before it left.
  const __u64 runnable_ns = now_ns - state->woken_ns;
  const __u64 taken_ns = state->switching_ns < runnable_ns ? state->switching_ns : runnable_ns;
  state->switching_ns -= taken_ns;
  const __u64 runnable_weight_ns = choose_wait(&state->runnable_marks, runnable_ns - taken_ns, now_ns);
  state->phase = kRunning;
  state->charged_ns = task->se.sum_exec_runtime;
  if ((runnable_weight_ns | state->blocked_weight_ns) != 0)
    send_wait(context, task, ids, state, runnable_weight_ns, now_ns - taken_ns);
  state->since_ns = state->woken_ns = now_ns;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
  struct task_struct* leaving = (struct task_struct*)arguments[1];
  struct task_struct* coming = (struct task_struct*)arguments[2];
  const struct Ids leaving_ids = ids_of(leaving), coming_ids = ids_of(coming);
  const bool one_leaves = can_wait(leaving, leaving_ids), one_comes = can_wait(coming, coming_ids);
  if (!(one_leaves || one_comes) || watched_since_ns() == 0) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  if (one_leaves) leave_cpu(arguments, leaving, leaving_ids, (bool)arguments[0], now_ns);
  if (one_comes) get_cpu(arguments, coming, coming_ids, now_ns);
  return 0;
}

// Runs in the waker, or in an interrupt of whatever was running, which the kernel's chain then shows.
SEC("tp_btf/sched_waking")
int on_wake(__u64* arguments) {
  const struct Ids woken = ids_of((struct task_struct*)arguments[0]);
  struct ThreadState* state = is_target(woken) ? bpf_map_lookup_elem(&threads, &woken.tid) : NULL;
  if (state == NULL || state->phase != kBlocked || watched_since_ns() == 0) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  state->woken_ns = now_ns;
  state->blocked_weight_ns = choose_wait(&state->blocked_marks, now_ns - state->since_ns, now_ns);
  state->phase = kRunnable;

  struct task_struct* task = bpf_get_current_task_btf();
  const struct Ids ids = ids_of(task);
  if (state->blocked_weight_ns == 0 || ids.tid == 0) return 0;
  struct Outbox* out = begin_message(kWakerLane, kWakerMessage, ids);
  if (out == NULL) return 0;
  out->snapshot.waker = (struct WakerFacts){now_ns, woken, is_target(ids)};
  bpf_get_current_comm(out->snapshot.waker.name, sizeof out->snapshot.waker.name);
  take_kernel_chain(arguments, &out->snapshot);
  if (out->snapshot.waker.is_target) {
    take_saved_registers(&out->snapshot, task);
    send_user_state(arguments, out, task);
  }
  send_snapshot(arguments, out);
  return 0;
}

static __always_inline int pay_stack(void* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  const struct Ids ids = ids_of(task);
  struct ThreadState* state = is_target(ids) ? bpf_map_lookup_elem(&threads, &ids.tid) : NULL;
  if (state == NULL || state->owes_stack_since_ns == 0) return 0;
  const __u64 since_ns = state->owes_stack_since_ns;
  state->owes_stack_since_ns = 0;
  send_waiters_stack(context, task, ids, since_ns, state->owed_sp);
  return 0;
}

// Linux 6.16 has a tracepoint where a thread resumes. Before it, the first that is sure to come is the end of
// the system call, and a wait outside one has its stack taken as it begins.
SEC("raw_tp/sched_exit_tp")
int on_resume(void* context) { return pay_stack(context); }

SEC("raw_tp/sys_exit")
int on_return(void* context) { return pay_stack(context); }

SEC("tp_btf/sched_wakeup_new")
int on_birth(__u64* arguments) {
  struct task_struct* task = (struct task_struct*)arguments[0];
  const struct Ids ids = ids_of(task);
  bpf_map_delete_elem(&threads, &ids.tid);
  if (can_wait(task, ids) && watched_since_ns() != 0) state_of(ids, kRunnable, bpf_ktime_get_ns());
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_death(__u64* arguments) {
  const struct Ids ids = ids_of((struct task_struct*)arguments[0]);
  const struct ThreadState* state = bpf_map_lookup_elem(&threads, &ids.tid);
  if (state == NULL) return 0;
  const __u64 ran_ns = state->ran_ns + bpf_ktime_get_ns() - state->since_ns;
  bpf_map_delete_elem(&threads, &ids.tid);
  struct Outbox* out = watched_since_ns() != 0 ? begin_message(kDeathLane, kDeathMessage, ids) : NULL;
  if (out == NULL) return 0;
  out->snapshot.weight = ran_ns;
  send_snapshot(arguments, out);
  return 0;
}
