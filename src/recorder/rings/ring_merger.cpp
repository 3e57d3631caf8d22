#include "ring_merger.h"

#include <algorithm>

namespace scorch::recorder {

bool RingMerger::drain(uint64_t horizon_ns, const std::function<void(Bytes record, size_t ring)>& consume) {
  bool left_some = false;
  const auto offer_front = [&](size_t index) {
    const Bytes record = rings_[index].front();
    if (record.empty()) return;
    const uint64_t time_ns = decoder_.time_of(record);
    // One that was there last time is due whatever its stamp says: our clock may be in a time namespace.
    if (time_ns > horizon_ns && !rings_[index].front_is_old()) {
      left_some = true;
      return;
    }
    fronts_.emplace_back(time_ns, index);
    std::push_heap(fronts_.begin(), fronts_.end(), std::greater{});
  };

  fronts_.clear();
  for (perf::RingReader& ring : rings_) ring.refresh();
  for (size_t index = 0; index < rings_.size(); ++index) offer_front(index);
  while (!fronts_.empty()) {
    std::pop_heap(fronts_.begin(), fronts_.end(), std::greater{});
    const size_t index = fronts_.back().second;
    fronts_.pop_back();
    consume(rings_[index].front(), index);
    rings_[index].pop();
    offer_front(index);
  }
  return left_some;
}

}  // namespace scorch::recorder
