#pragma once

#include <utility>
#include <vector>

#include "record_source.h"

namespace scorch::recorder {

// Reads many sources as one stream in time order.
class SourceMerger {
 public:
  // The sources are borrowed.
  explicit SourceMerger(std::vector<RecordSource*> sources) : sources_(std::move(sources)) {}

  // Hands over the records stamped up to `horizon_ns`, a reading of the clock from before this call. Whatever
  // such a record depends on was finished before it was stamped, so is in its source by now, and nothing need
  // be held back. Returns whether later records were left for the next call.
  bool drain(uint64_t horizon_ns, capture::RecordSink& sink);

 private:
  std::vector<RecordSource*> sources_;
  std::vector<std::pair<uint64_t, size_t>> fronts_;  // a heap of (time, source)
};

}  // namespace scorch::recorder
