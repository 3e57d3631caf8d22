#pragma once

#include "scorch/capture/records.h"

namespace scorch::capture {

// The indexes of the accounted clocks, or else of all CPU clocks. Waits go to the first.
std::vector<uint8_t> accounted_clocks(std::span<const EventInfo> events);

}  // namespace scorch::capture
