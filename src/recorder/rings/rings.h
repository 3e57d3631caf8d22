#pragma once

#include <array>
#include <vector>

#include "sampling_plan.h"
#include "scorch/base/mapped_file.h"
#include "scorch/perf/ring_reader.h"

namespace scorch::recorder {

// A mapped ring. It belongs to an idle event on this process, and the targets' events are redirected into it,
// so it outlives any target and its size is known before they are opened.
struct Ring {
  RingKind kind;
  int cpu;
  UniqueFd fd;
  MappedRegion region;

  perf::RingReader reader() const;
};

// Bytes for each CPU, by RingKind; 0 for a kind that is not in use.
using RingSizes = std::array<uint64_t, kRingKinds>;

// The largest sizes, up to those wanted, whose rings lock no more than `allowance` bytes for each CPU.
RingSizes shrink_to_fit(RingSizes wanted, uint64_t allowance);

// The bytes of rings that this process may lock for each of that many CPUs.
uint64_t ring_allowance(size_t cpus);

// Maps the rings that the plan needs, as large as is useful and allowed, and fits the plan to them.
// `asked_bytes` is 0 to choose from the rate.
std::vector<Ring> map_rings(SamplingPlan& plan, uint64_t asked_bytes);

}  // namespace scorch::recorder
