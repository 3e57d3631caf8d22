#include "scorch/capture/clocks.h"

#include <algorithm>

namespace scorch::capture {
namespace {

// As in "cpu-clock:u" and "cpu-clock/freq=99/k".
bool names_a_mode(std::string_view event) {
  const size_t modifiers = event.find_last_of(":/");
  return modifiers != event.npos && event.find_first_of("ukhUK", modifiers) != event.npos;
}

}  // namespace

std::vector<uint8_t> accounted_clocks(std::span<const EventInfo> events) {
  std::vector<uint8_t> all, whole;
  for (size_t index = 0; index < std::min<size_t>(events.size(), UINT8_MAX + 1); ++index) {
    if (events[index].unit != Unit::Nanoseconds) continue;
    all.push_back(static_cast<uint8_t>(index));
    if (!names_a_mode(events[index].name)) whole.push_back(all.back());
  }
  return whole.empty() ? all : whole;
}

}  // namespace scorch::capture
