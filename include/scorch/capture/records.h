#pragma once

// What a recording is made of, whichever sampler or file it came from. Views are borrowed for the call.
// Times are nanoseconds on one clock: CLOCK_MONOTONIC for scorch's own recordings.

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "scorch/base/arch.h"
#include "scorch/base/bytes.h"
#include "scorch/base/label.h"
#include "scorch/base/mapped_file.h"
#include "scorch/base/stack_end.h"
#include "scorch/base/total.h"
#include "scorch/base/wait_kind.h"

namespace scorch::capture {

struct EventInfo {
  std::string name;
  Unit unit = Unit::Events;
  uint64_t frequency_hz = 0;
  uint64_t period = 0;
  EventKind kind = EventKind::Other;
  bool accounted = false;  // a clock whose weight should add up to each thread's CpuTime
};

// Always the first record.
struct Session {
  Arch arch = kHostArch;
  uint64_t start_ns = 0;  // 0 means the time of the first sample
  uint64_t start_unix_ns = 0;
  std::string command;
  std::string host;
  std::string kernel;
  std::vector<EventInfo> events;
  bool off_cpu = false;  // blocked time is added to the first of accounted_clocks()
  // Recorded by another tool: a file that has no build id on record is trusted only if `host` and `kernel`
  // are this machine's.
  bool imported = false;
  // When an imported recording was last written, or 0: a binary modified later is not the one that ran.
  uint64_t written_unix_ns = 0;
  std::vector<Label> labels;
};

struct Task {
  int32_t pid = -1;
  int32_t tid = -1;
};

struct Sample {
  uint64_t time_ns = 0;
  Task task;
  uint16_t cpu = UINT16_MAX;
  uint8_t event = 0;  // index into Session::events
  // Taken as the thread left the CPU: it has no weight, and gives its stack to the wait that follows.
  bool blocking = false;
  uint64_t period = 0;
  std::span<const uint64_t> kernel_chain;  // leaf first, without context markers
  // User frames, leaf first. Without registers: the whole frame-pointer chain, or only the sampled address.
  // With them: the return addresses that follow the last frame that `stack` can give. See also `walked`.
  std::span<const uint64_t> user_chain;
  const Registers* registers = nullptr;  // null when there is no 64-bit user context
  // Valid bytes from the stack pointer up. A sampler may give any amount; a capture keeps 64 KB.
  Bytes stack;
  // When `stack` is a signal stack: a copy of the stack that the signal interrupted. Never stored.
  uint64_t outer_stack_address = 0;
  Bytes outer_stack;
  // What a runtime's reader took at the instant of the sample, for the live unwinder. Never stored.
  Bytes runtime_state;
  StackEnd chain_end = StackEnd::Unknown;  // how `user_chain` ended, where its maker knows
  // The recorder has unwound the stack: `user_chain` is all of it, as the words of chain.h.
  bool walked = false;
};

// An executable mapping, which replaces whatever it overlaps. Pid -1 maps the kernel or one of its modules.
struct Mapping {
  uint64_t time_ns = 0;
  int32_t pid = -1;
  uint64_t start = 0;
  uint64_t length = 0;
  uint64_t file_offset = 0;
  std::string_view path;  // as the process saw it; "//anon" and "[vdso]" have no file
  Bytes build_id;         // empty when not known
  FileStamp stamp;        // fields that are not known are 0
};

struct Comm {
  uint64_t time_ns = 0;
  Task task;
  std::string_view name;
  bool exec = false;  // the process has a new, empty address space
};

struct Fork {
  uint64_t time_ns = 0;
  Task task;
  Task parent;
};

// A process's short command, which is free of secrets, or the title that it has given itself.
struct Command {
  uint64_t time_ns = 0;
  int32_t pid = -1;
  int32_t parent = -1;
  std::string_view text;
  std::string_view cgroup;  // empty if it is not known, or has been given before
};

struct Exit {
  uint64_t time_ns = 0;
  Task task;
};

struct Switch {
  uint64_t time_ns = 0;
  Task task;
  bool out = false;
  bool preempted = false;
};

// CPU time that the kernel counted for a thread since its previous such record. May follow its Exit.
struct CpuTime {
  uint64_t time_ns = 0;
  Task task;
  uint64_t used_ns = 0;
};

// CPU time that the kernel counted for all the targets together since the previous such record. The first
// marks the start. Every live thread's CpuTime is up to date by then.
struct CpuTotal {
  uint64_t time_ns = 0;
  uint64_t used_ns = 0;
  bool includes_teardown = false;  // the work that follows each Exit
  uint64_t polling_ns = 0;  // if not 0, the threads were looked at this often, and no wait was timed exactly
};

// An allocation that was sampled. Its stack is that of the Sample just before it.
struct Allocation {
  uint64_t time_ns = 0;
  Task task;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t interval = 0;  // it was chosen by a Poisson process with this many bytes between points
};

// Gives back the sampled allocation at this address, or with a size whatever part of any lies in that range.
struct Release {
  uint64_t time_ns = 0;
  int32_t pid = -1;
  uint64_t address = 0;
  uint64_t size = 0;
};

// CPU time that is known to have no sample, from a sampler that writes no CpuTime.
struct Unsampled {
  uint64_t time_ns = 0;
  Task task;
  uint64_t missed_ns = 0;
};

// What the thread is waiting for, in the wait that its last Switch began.
struct Blocked {
  uint64_t time_ns = 0;
  Task task;
  WaitKind kind = WaitKind::Other;
};

// A wait that ended at `time_ns`: the thread was blocked, then runnable. It takes the stack of the thread's
// last blocking sample, and ends any wait that a Switch began. A part that stands for others like it weighs
// more than it lasted, and one that others stand for weighs 0.
struct Wait {
  uint64_t time_ns = 0;
  Task task;
  WaitKind kind = WaitKind::Other;
  uint64_t blocked_ns = 0;
  uint64_t blocked_weight_ns = 0;
  uint64_t runnable_ns = 0;
  uint64_t runnable_weight_ns = 0;
};

// A blocked thread was made runnable. It takes the stack of the waker's last blocking sample.
struct Wakeup {
  uint64_t time_ns = 0;
  Task waker;
  Task woken;
};

struct Lost {
  uint64_t records = 0;
};

struct Throttled {
  uint64_t duration_ns = 0;
};

// The image behind "[vdso]" mappings. Precedes the samples.
struct Vdso {
  Bytes image;
};

// May come at any point, since frames are named last.
struct KernelSymbol {
  uint64_t start = 0;
  uint64_t size = 0;
  std::string_view name;
  std::string_view module;  // empty for the kernel proper
};

enum class Language : uint8_t { Python, Java, JavaScript, Count };

// Gives a meaning to an id in the walked chains that follow, until another record gives it a new one.
struct ScriptFunction {
  uint32_t id = 0;
  Language language = Language::Python;
  std::string_view name;  // as shown: "Ledger.total (shop.py)"
  std::string_view file;
  bool machinery = false;  // the runtime's own generated code, such as a call stub
};

// A process's perf map, which has no times of its own, had grown to this size by this time.
struct PerfMapSize {
  uint64_t time_ns = 0;
  int32_t pid = -1;
  uint64_t bytes = 0;
};

// What the recording could not see, with the remedy.
struct Note {
  std::string_view text;
};

// Closes a recording that was not cut short.
struct End {
  uint64_t time_ns = 0;
  std::vector<Total> totals;
};

// A new kind also needs its entry in schema.h.
using Record = std::variant<Session, Sample, Mapping, Comm, Fork, Exit, Switch, CpuTime, Lost, Throttled,
                            Vdso, KernelSymbol, Note, End, ScriptFunction, CpuTotal, Allocation, Release,
                            Unsampled, Blocked, Wait, Wakeup, PerfMapSize, Command>;

// Takes records in causal order: each thread's by time, and a mapping before the samples that need it.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void write(const Record& record) = 0;
};

}  // namespace scorch::capture
