#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace scorch {

// The end of a thread's life, from the last reading of its CPU time to its exit.
struct UnreadEnd {
  uint64_t sampled_ns = 0;   // what its samples show that it used
  uint64_t expected_ns = 0;  // what it used if it kept up its earlier pace
  uint64_t most_ns = 0;      // what it used if it ran throughout
};

// Shares among such ends the CPU time that is known only as their sum. Each gets what its samples show, then
// what is expected of it as far as the time goes, then an equal part of the rest. That last part may pass
// `most_ns` only if the sum `includes_teardown`, the work that follows an exit.
std::vector<uint64_t> share_among_exits(std::span<const UnreadEnd> ends, uint64_t sum_ns,
                                        bool includes_teardown);

}  // namespace scorch
