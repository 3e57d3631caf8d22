#include "scorch/capture/clocks.h"

#include <algorithm>

namespace scorch::capture {

std::vector<uint8_t> accounted_clocks(std::span<const EventInfo> events) {
  std::vector<uint8_t> all, whole;
  for (size_t index = 0; index < std::min<size_t>(events.size(), UINT8_MAX + 1); ++index) {
    if (events[index].kind != EventKind::CpuTime) continue;
    all.push_back(static_cast<uint8_t>(index));
    if (events[index].accounted) whole.push_back(all.back());
  }
  return whole.empty() ? all : whole;
}

}  // namespace scorch::capture
