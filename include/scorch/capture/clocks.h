#pragma once

#include "scorch/capture/records.h"

namespace scorch::capture {

// The indexes of the events whose weight should add up to a thread's CPU time; waits go to the first. They
// are the clocks that count every mode, or else all the clocks, since without privilege each has ":u" in its
// name.
std::vector<uint8_t> accounted_clocks(std::span<const EventInfo> events);

}  // namespace scorch::capture
