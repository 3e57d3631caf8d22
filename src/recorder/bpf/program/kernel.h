#pragma once

// The few fields of the kernel's own types that the program reads. libbpf finds their offsets in the running
// kernel's BTF, by name.

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
// These need the types above.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "../messages.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct upid numbers[1];
};
struct mm_struct {
  unsigned long start_code, end_code, end_data;
  unsigned long start_stack;
};
struct vm_area_struct {
  unsigned long vm_start;
  unsigned long vm_end;
};
struct thread_struct {
#ifdef __TARGET_ARCH_x86
  unsigned long fsbase;
#else
  struct {
    unsigned long tp_value;
  } uw;
#endif
};
struct inode {
  unsigned short i_mode;
};
struct file {
  struct inode* f_inode;
};
struct fdtable {
  unsigned int max_fds;
  struct file** fd;
};
struct files_struct {
  struct fdtable* fdt;
};
struct sched_entity {
  __u64 sum_exec_runtime;
};
struct task_struct {
  struct sched_entity se;
  unsigned int __state;
  unsigned int flags;
  int pid;
  int tgid;
  unsigned in_execve : 1;
  unsigned in_iowait : 1;
  struct files_struct* files;
  struct mm_struct* mm;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  unsigned long sas_ss_sp;
  size_t sas_ss_size;
  struct thread_struct thread;
};

#pragma clang attribute pop

enum { kExitingFlag = 0x4, kKernelThreadFlag = 0x00200000 };  // PF_EXITING and PF_KTHREAD

// Positions in struct pt_regs, which ptrace and core files have fixed.
#ifdef __TARGET_ARCH_x86
enum { kSavedRegisters = 21, kPcWord = 16, kSpWord = 19, kModeWord = 17 };
enum { kCallNumberWord = 15, kFirstArgumentWord = 14, kSecondArgumentWord = 13 };
enum { kSpBeyondSignalStack = 144 };  // in ucontext_t: from uc_stack to the saved stack pointer

static __always_inline enum UserMode user_mode_of(__u64 code_segment) {
  if ((code_segment & 3) == 0) return kNoUserMode;
  return (__u16)code_segment == 0x23 ? kUser32 : kUser64;
}
static __always_inline __u64 thread_pointer(struct task_struct* task) { return task->thread.fsbase; }
#else
enum { kSavedRegisters = 34, kPcWord = 32, kSpWord = 31, kModeWord = 33 };
enum { kCallNumberWord = 35, kFirstArgumentWord = 34, kSecondArgumentWord = 1 };
enum { kSpBeyondSignalStack = 416 };

static __always_inline enum UserMode user_mode_of(__u64 pstate) {
  if ((pstate & 0xf) != 0) return kNoUserMode;
  return (pstate & 0x10) != 0 ? kUser32 : kUser64;
}
static __always_inline __u64 thread_pointer(struct task_struct* task) { return task->thread.uw.tp_value; }
#endif

// The context of a perf_event program.
struct bpf_perf_event_data {
  __u64 registers[kSavedRegisters];
  __u64 sample_period;
};

const volatile struct Settings settings SEC(".rodata.settings");
