#include "source_merger.h"

#include <algorithm>
#include <functional>

namespace scorch::recorder {

bool SourceMerger::drain(uint64_t horizon_ns, capture::RecordSink& sink) {
  bool left_some = false;
  const auto offer_front = [&](size_t index) {
    const auto front = sources_[index]->front();
    if (!front) return;
    // One that was there last time is due whatever its stamp says: our clock may be in a time namespace.
    if (front->time_ns > horizon_ns && !front->is_old) {
      left_some = true;
      return;
    }
    fronts_.emplace_back(front->time_ns, index);
    std::push_heap(fronts_.begin(), fronts_.end(), std::greater{});
  };

  fronts_.clear();
  for (RecordSource* source : sources_) source->refresh();
  for (size_t index = 0; index < sources_.size(); ++index) offer_front(index);
  while (!fronts_.empty()) {
    std::pop_heap(fronts_.begin(), fronts_.end(), std::greater{});
    const size_t index = fronts_.back().second;
    fronts_.pop_back();
    sources_[index]->pop(sink);
    offer_front(index);
  }
  return left_some;
}

}  // namespace scorch::recorder
