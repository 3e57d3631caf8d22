#pragma once

#include <cstdint>
#include <string>

namespace scorch {

// What a weight or a total counts. The values are part of the file formats.
enum class Unit : uint8_t {
  Events,  // occurrences of the event: cycles, page faults
  Nanoseconds,
  Bytes,
  Samples,  // the source gives no period: folded text, perf script text without that column
};

// What an event's weights mean, whatever it is called. The values are part of the file formats.
enum class EventKind : uint8_t {
  Other,
  CpuTime,
  WallTime,  // CPU time and waits together
  WaitTime,  // waits alone
  AllocatedBytes,
  Allocations,
  LiveBytes,  // allocated and not freed by the end
  PeakBytes,  // live when the heap was largest
  Count
};

// How a total of several runs or slices follows from theirs. The values are part of the file formats.
enum class Combine : uint8_t { Sum, Max, Count };

// A figure for the whole run. Names are events' own ("task-clock", "page-faults"), or "wall-time",
// "user-time", "system-time" and "peak-rss".
struct Total {
  std::string name;
  uint64_t value = 0;
  Unit unit = Unit::Events;
  Combine combine = Combine::Sum;
  bool operator==(const Total&) const = default;
};

}  // namespace scorch
