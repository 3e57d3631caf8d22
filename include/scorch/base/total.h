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

// A figure for the whole run. Names are events' own ("task-clock", "page-faults"), or "wall-time",
// "user-time", "system-time" and "peak-rss".
struct Total {
  std::string name;
  uint64_t value = 0;
  Unit unit = Unit::Events;
  bool operator==(const Total&) const = default;
};

}  // namespace scorch
