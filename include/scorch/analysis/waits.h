#pragma once

#include <span>
#include <string>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// Here a function is a place in the user's code: the innermost frame outside the kernel, the C and C++
// libraries and the language's runtime. Times are nanoseconds.

struct Waker {
  std::string function;
  uint64_t total = 0;  // of the waits that it ended
};

struct WaitPath {
  std::vector<StringId> callers;  // the nearest few, innermost first
  uint64_t total = 0;
};

struct WaitRow {
  WaitKind kind = WaitKind::Other;
  std::string function;
  bool is_unnamed = false;
  StringId file{};  // with `line`, where most of it was
  uint32_t line = 0;
  uint64_t total = 0;
  uint64_t idle = 0;   // the part of `total` in threads that only sat idle
  uint64_t count = 0;  // an estimate, where short waits were sampled
  uint64_t longest = 0;
  std::vector<Waker> wakers;    // heaviest first
  std::vector<WaitPath> paths;  // heaviest first
};

struct SingleWait {
  uint64_t time_ns = 0, duration_ns = 0;
  ThreadId thread{};
  WaitKind kind = WaitKind::Other;
  std::string function, waker;  // no waker for a timer or a device, or when it was not recorded
};

// Rows are one for each kind and function, longest total first.
struct Waits {
  std::vector<WaitRow> of_all, of_working, of_idle;  // threads
  size_t idle_threads = 0;                           // 0 if all would be, since then they bury nothing
  std::vector<SingleWait> longest;                   // of the working threads
};

constexpr bool has_waits(const Event& event) {
  return event.kind == EventKind::WallTime || event.kind == EventKind::WaitTime;
}

// 1 for each frame outside the kernel, the C and C++ libraries and the language's runtime.
Table<FrameId, uint8_t> frames_of_the_program(const Profile& profile);

// Throws Error, with the way to get them, unless the event has waits.
void check_for_waits(const Profile& profile, EventId event);

Waits find_waits(const Profile& profile, EventId event);

// Those of the profile's wake-ups that end one of the rows. A filter leaves the others behind.
std::vector<Wakeup> wakeups_ending(const Profile& profile, std::span<const Sample> rows);

}  // namespace scorch
