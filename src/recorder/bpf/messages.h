#pragma once

// What the BPF program and the sampler agree on. It is both C and C++.

#include <linux/types.h>

#ifdef __cplusplus
namespace scorch::recorder::bpf {
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

enum {
  kMaxEvents = 64,
  kMaxChain = 127,
  kRegisterWords = 34,     // the start of struct pt_regs on either architecture
  kPieceBytes = 7 * 4096,  // with its head it fits a per-CPU map's 32 KB
  kMaxIds = 1 << 22,       // PID_MAX_LIMIT
  kIdsPerWord = 32,
};

// Two bits for each id, in scorch's pid namespace.
enum TargetBit {
  kWholeProcess = 1,
  kOneThread = 2,
};

// How often to sample an event whose every occurrence runs the program. One of the two is 0.
struct Pace {
  __u64 period;
  __u64 interval_ns;
};

// What the program is told of the event that ran it.
union Cookie {
  __u64 word;
  struct {
    __u64 event : 6;
    __u64 timer : 1;    // which of a clock's two
    __u64 weight : 57;  // 0 to take the kernel's period
  } fields;
};

// Fixed before loading, so the verifier drops the code that a recording does not need.
struct Settings {
  __u64 pid_namespace;  // its inode; 0 for the first one
  __u32 everything;     // every task is a target
  __u32 idle;
  __s32 own_pid;
  __u32 sees_each_resume;  // the kernel has sched_exit_tp
  __u32 frame_pointers;
  __u32 accounted_clock;        // the event that weighs all CPU time, or kMaxEvents
  __u32 unbounded_stack_bytes;  // for a stack whose top is not known
  __u32 most_stack_bytes;
  struct Pace paces[kMaxEvents];  // all 0 where the kernel does the counting
};

// Programs on one CPU can interrupt each other, so each kind sends on its own lane.
enum Lane { kSampleLane, kWaitLane, kWakerLane, kDeathLane, kLanes };

enum MessageKind {
  kStackPiece,
  kOuterStackPiece,  // of the stack that a signal interrupted
  kRuntimePiece,
  kUserChainPiece,
  kPieceKinds,
  kSampleMessage = kPieceKinds,
  kWaitMessage,       // with the kernel's chain
  kWaitStackMessage,  // the user stack of waits that began from wait.left_ns on
  kWakerMessage,
  kDeathMessage,  // its weight is the time that the thread has run
};

struct MessageHead {
  __u16 kind;
  __u16 lane;
  __u32 serial;  // shared by a snapshot and its pieces
};

// A ring's records end at 64 KB, so what may be longer goes ahead of its snapshot in pieces, by rising
// offset. A gap between two is memory that the thread has never touched.
struct PieceHead {
  struct MessageHead head;
  __u32 offset;
  __u32 size;
};

struct Ids {
  __s32 pid;
  __s32 tid;
};

enum UserMode { kNoUserMode, kUser32, kUser64 };

struct WaitFacts {
  __u64 left_ns;
  __u64 woken_ns;  // left_ns if it never blocked
  __u64 resumed_ns;
  __u64 blocked_weight_ns;
  __u64 runnable_weight_ns;
  __u64 first_argument;
  __u64 second_argument;
  __s32 call;
  __u16 file_mode;
  __u8 waits_for_device;
  __u8 stack_follows;
};

struct WakerFacts {
  __u64 time_ns;
  struct Ids woken;
  __u32 is_target;
  char name[16];
};

// Sent without the unused end of its chain.
struct Snapshot {
  struct MessageHead head;
  struct Ids ids;
  __u64 weight;
  __u64 outer_stack_address;
  __u16 event;
  __u16 user_mode;
  __u32 kernel_frames;
  union {
    struct WaitFacts wait;
    struct WakerFacts waker;
  };
  __u64 registers[kRegisterWords];
  __u64 kernel_chain[kMaxChain];
};

struct SymbolQuery {
  __u64 address;
  char text[384];
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)

#ifdef __cplusplus
}  // namespace scorch::recorder::bpf
#endif
