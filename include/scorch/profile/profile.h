#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scorch/base/arch.h"
#include "scorch/base/label.h"
#include "scorch/base/stack_end.h"
#include "scorch/base/total.h"
#include "scorch/base/wait_kind.h"

namespace scorch {

// Indexes into a Profile's tables. Row 0 of the first three is a blank that stands for "none".
enum class StringId : uint32_t { Empty };
enum class ModuleId : uint32_t { None };
enum class StackId : uint32_t { Empty };
enum class FrameId : uint32_t {};
enum class ThreadId : uint32_t {};
enum class EventId : uint8_t {};

template <class Id>
constexpr size_t index_of(Id id) {
  return static_cast<size_t>(id);
}

// A vector indexed by its own kind of id.
template <class Id, class Row>
class Table : public std::vector<Row> {
 public:
  using std::vector<Row>::vector;
  Row& operator[](Id id) { return this->data()[index_of(id)]; }
  const Row& operator[](Id id) const { return this->data()[index_of(id)]; }
  Id add(Row row) {
    this->push_back(std::move(row));
    return static_cast<Id>(this->size() - 1);
  }
};

// Distinct strings: equal ids mean equal text. The bytes are untrusted, and need not be UTF-8.
class StringTable {
 public:
  // The view lasts until the next add().
  std::string_view operator[](StringId id) const {
    return {text_.data() + ends_[index_of(id)], text_.data() + ends_[index_of(id) + 1]};
  }
  size_t size() const { return ends_.size() - 1; }
  StringId add(std::string_view text) {
    text_.append(text);
    ends_.push_back(text_.size());
    return static_cast<StringId>(size() - 1);
  }
  bool operator==(const StringTable&) const = default;

 private:
  std::string text_;
  std::vector<size_t> ends_{0, 0};
};

struct Module {
  StringId path{};
  StringId build_id{};  // lower-case hex
  StringId problem{};   // why its frames lack names or end stacks, and the remedy
  bool operator==(const Module&) const = default;
};

// Three are markers and not code. A Cut frame is the root of its stack, and its module is the one where
// unwinding stopped. An Unsampled frame is a whole stack. A Waiting frame is the leaf of blocked time.
// The values are part of the file format.
enum class FrameKind : uint8_t {
  User,
  Kernel,
  Jit,
  Cut,
  Unsampled,
  Waiting,
  Python,
  Java,
  JavaScript,
  Count
};

inline constexpr std::string_view kCutName = "[cut]";
inline constexpr std::string_view kUnsampledName = "[unsampled]";
inline constexpr std::string_view kWaitingName = "[waiting]";
inline constexpr std::string_view kPreemptedName = "[preempted]";  // a Waiting frame: runnable, with no CPU

constexpr std::string_view marker_name(FrameKind kind) {
  return kind == FrameKind::Cut ? kCutName : kind == FrameKind::Waiting ? kWaitingName : kUnsampledName;
}

// A function of a language that a runtime executes. It has a file and a line, and no address.
constexpr bool is_script(FrameKind kind) { return kind > FrameKind::Waiting; }
constexpr bool is_code(FrameKind kind) { return kind < FrameKind::Cut || is_script(kind); }
// The leaf of weight that no sample is behind.
constexpr bool is_sampleless(FrameKind kind) {
  return kind == FrameKind::Unsampled || kind == FrameKind::Waiting;
}

// For text that scorch itself wrote. Empty for any other name.
constexpr std::optional<FrameKind> marker_kind(std::string_view name) {
  if (name == kCutName) return FrameKind::Cut;
  if (name == kUnsampledName) return FrameKind::Unsampled;
  if (name == kWaitingName || name == kPreemptedName) return FrameKind::Waiting;
  return std::nullopt;
}

struct Frame {
  // The ELF image address; a run-time address for kernel and JIT code; a file offset when the binary is
  // missing. A caller's is its return address less one. An inlined frame has that of its host.
  uint64_t address = 0;
  StringId function{};  // never empty
  ModuleId module{};
  StringId file{};
  uint32_t line = 0;  // where this function was executing: for a caller, the line of the call
  FrameKind kind = FrameKind::User;
  bool inlined = false;   // into the frame that calls it
  bool inferred = false;  // read just after the sample, not with it
  bool unnamed = false;   // no symbol covers it, so `function` is made up from the module
  // The file that defines the function, which with its name and module identifies it. Empty when not known.
  StringId defined_in{};
  // A runtime's own machinery under a frame of its language. By default it counts as its caller's self time.
  bool runtime = false;
  WaitKind wait = WaitKind::Other;  // for a Waiting frame
  bool operator==(const Frame&) const = default;
};

// A stack is its leaf frame and the rest. `caller` is always a lower id.
struct StackNode {
  StackId caller{};
  FrameId frame{};
  bool operator==(const StackNode&) const = default;
};

// A thread under one name: a rename or an exec makes another row. Ids are -1 when not known. A nameless
// thread, as folded input has, gives its stacks no root frame.
struct Thread {
  int32_t pid = -1;
  int32_t tid = -1;
  StringId name{};
  StringId process_name{};
  // The rest describe its process.
  int32_t parent_pid = -1;
  StringId command{};  // short, and free of secrets: "cc1plus parser.cpp"
  StringId cgroup{};
  uint64_t started_ns = 0;  // 0 if before the profile's start, or not known
  uint64_t ended_ns = 0;    // 0 if after its end, or not known
  bool operator==(const Thread&) const = default;
};

struct Event {
  std::string name;
  Unit unit = Unit::Events;
  uint64_t frequency_hz = 0;  // 0 for a fixed period, or when not known
  uint64_t period = 0;        // 0 when it varies, or is not known
  uint8_t decimals = 0;       // weights are in units of 10^-decimals, for fractional folded input
  EventKind kind = EventKind::Other;
  bool operator==(const Event&) const = default;
};

struct Sample {
  static constexpr uint16_t kNoCpu = UINT16_MAX;

  uint64_t time_ns = 0;  // from the start of the recording
  uint64_t weight = 0;
  ThreadId thread{};
  StackId stack{};
  uint32_t count = 1;  // real samples behind this row: 0 for unsampled and waiting time
  uint16_t cpu = kNoCpu;
  EventId event{};
  StackEnd end = StackEnd::Unknown;
  // When not 0, the row stands for the interval from `time_ns` on: a wait, or the life of an allocation.
  // A wait that was sampled stands for others like it, and so weighs more than it lasted.
  uint64_t duration_ns = 0;
  bool operator==(const Sample&) const = default;
};

// One thread ending another's wait: the row of `woken` whose interval ends at `time_ns`.
struct Wakeup {
  uint64_t time_ns = 0;
  ThreadId woken{};
  ThreadId waker{};
  StackId stack{};  // the waker's
  bool operator==(const Wakeup&) const = default;
};

struct RunInfo {
  std::string command;
  std::string host;
  std::string kernel;
  Arch arch = Arch::Other;
  bool timed = true;            // false when samples carry no times, as in folded input
  uint64_t start_unix_ns = 0;   // 0 when not known
  uint64_t start_clock_ns = 0;  // the recording clock's reading at time 0
  uint64_t duration_ns = 0;
  uint64_t lost_records = 0;
  uint64_t throttled_ns = 0;
  std::vector<std::string> notes;  // what the recording could not see, each with its remedy
  std::vector<Label> labels;
  std::vector<uint64_t> later_runs_ns;  // in a merged profile, when each run after the first starts
  bool operator==(const RunInfo&) const = default;
};

struct Profile {
  static constexpr size_t kMaxEvents = 256;

  RunInfo info;
  std::vector<Total> totals;
  StringTable strings;
  Table<ModuleId, Module> modules{Module{}};
  Table<FrameId, Frame> frames;
  Table<StackId, StackNode> stacks{StackNode{}};
  Table<ThreadId, Thread> threads;
  Table<EventId, Event> events;
  std::vector<Sample> samples;  // in time order
  std::vector<Wakeup> wakeups;  // in time order
  bool operator==(const Profile&) const = default;
};

}  // namespace scorch
