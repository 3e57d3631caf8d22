#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "scorch/capture/perf_decoder.h"
#include "scorch/perf/ring_reader.h"

namespace scorch::recorder {

// Reads many rings as one stream in time order.
class RingMerger {
 public:
  // The decoder is borrowed.
  RingMerger(std::vector<perf::RingReader> rings, const capture::PerfDecoder& decoder)
      : rings_(std::move(rings)), decoder_(decoder) {}

  // Hands over the records stamped up to `horizon_ns`, a reading of the clock from before this call. Whatever
  // such a record depends on was finished before it was stamped, so is in the rings by now, and nothing need
  // be held back. Returns whether later records were left for the next call.
  bool drain(uint64_t horizon_ns, const std::function<void(Bytes record, size_t ring)>& consume);

  const std::vector<perf::RingReader>& rings() const { return rings_; }

 private:
  std::vector<perf::RingReader> rings_;
  const capture::PerfDecoder& decoder_;
  std::vector<std::pair<uint64_t, size_t>> fronts_;  // a heap of (time, ring)
};

}  // namespace scorch::recorder
