#pragma once

// Which tasks are recorded, and their ids as scorch knows them.

#include "runtime_state.h"

// The sampler maps this, and sets the bits of the first targets.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, kMaxIds / kIdsPerWord);
  __type(key, __u32);
  __type(value, __u64);
} targets SEC(".maps");

// By CPU: when its recording last resumed, or 0 while it is not being recorded.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __type(key, __u32);
  __type(value, __u64);
} watched_cpus SEC(".maps");

static __always_inline __u64 watched_since_ns(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  const __u64* since_ns = bpf_map_lookup_elem(&watched_cpus, &cpu);
  return since_ns != NULL ? *since_ns : 0;
}

// 0 for a task outside scorch's namespace. Not static, so that the verifier reads the loop only once.
__noinline int id_in_namespace(__u64 pid_address) {
  enum { kMaxLevels = 33 };
  struct pid* pid = (struct pid*)pid_address;
  const __u32 deepest = BPF_CORE_READ(pid, level);
  for (__u32 level = 1; level < kMaxLevels && level <= deepest; ++level) {
    struct upid* upid = (void*)pid->numbers + level * bpf_core_type_size(struct upid);
    if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace) return BPF_CORE_READ(upid, nr);
  }
  return 0;
}

static __always_inline struct Ids ids_of(struct task_struct* task) {
  if (settings.pid_namespace == 0) return (struct Ids){task->tgid, task->pid};
  return (struct Ids){id_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid)),
                      id_in_namespace((__u64)BPF_CORE_READ(task, thread_pid))};
}

static __always_inline __u64* target_word(__u32 id) {
  const __u32 index = id / kIdsPerWord;
  return bpf_map_lookup_elem(&targets, &index);
}

static __always_inline __u32 target_shift(__u32 id) { return id % kIdsPerWord * 2; }

static __always_inline __u64 target_bits(__u32 id) {
  const __u64* word = target_word(id);
  return word != NULL ? *word >> target_shift(id) & (kWholeProcess | kOneThread) : 0;
}

static __always_inline bool is_target(struct Ids ids) {
  return settings.everything || (target_bits(ids.pid) & kWholeProcess) || (target_bits(ids.tid) & kOneThread);
}

// An id's bits are set whenever it is given out, and never at an exit. So the end of an exit is sampled too,
// and a stranger that gets a target's old id is not.
SEC("tp_btf/sched_process_fork")
int on_fork(__u64* arguments) {
  const struct Ids parent = ids_of((struct task_struct*)arguments[0]);
  const struct Ids child = ids_of((struct task_struct*)arguments[1]);
  __u64* word = target_word(child.tid);
  if (word == NULL || child.tid == 0) return 0;
  const __u64 wanted = child.pid == child.tid ? target_bits(parent.pid) & kWholeProcess : 0;
  // Adding is the one atomic operation that every kernel has on both architectures.
  __sync_fetch_and_add(word, (wanted - target_bits(child.tid)) << target_shift(child.tid));
  if (child.pid == child.tid && (wanted != 0 || settings.everything))
    inherit_interpreter(child.pid, parent.pid);
  return 0;
}
