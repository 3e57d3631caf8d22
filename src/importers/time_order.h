#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "perf_records.h"

namespace scorch::importers {

// Holds records until nothing earlier can follow. perf copies each CPU's ring in turn, and marks the end of a
// round; a record may be older than those of the round before, but not of the one before that.
class TimeOrder {
 public:
  explicit TimeOrder(std::function<void(Bytes record)> emit) : emit_(std::move(emit)) {}

  // `storage` keeps the record alive; null when the file does.
  void add(uint64_t time_ns, Bytes record, std::shared_ptr<const std::byte> storage) {
    waiting_.push_back({time_ns, record.data(), std::move(storage)});
    latest_ns_ = std::max(latest_ns_, time_ns);
  }

  void end_round() { release(std::exchange(round_latest_ns_, latest_ns_)); }
  void release_all() { release(UINT64_MAX); }

  // For when rounds are missing or huge, and memory is short.
  void release_half() {
    sort();
    if (!waiting_.empty()) release(waiting_[waiting_.size() / 2].time_ns);
  }

  size_t size() const { return waiting_.size(); }

 private:
  struct Entry {
    uint64_t time_ns;
    const std::byte* record;
    std::shared_ptr<const std::byte> storage;
  };

  void sort() {
    const auto earlier = [](const Entry& a, const Entry& b) { return a.time_ns < b.time_ns; };
    const auto fresh = waiting_.begin() + static_cast<ptrdiff_t>(sorted_);
    if (!std::is_sorted(fresh, waiting_.end(), earlier)) std::stable_sort(fresh, waiting_.end(), earlier);
    std::inplace_merge(waiting_.begin(), fresh, waiting_.end(), earlier);
    sorted_ = waiting_.size();
  }

  void release(uint64_t until_ns) {
    sort();
    auto entry = waiting_.begin();
    for (; entry != waiting_.end() && entry->time_ns <= until_ns; ++entry)
      emit_({entry->record, header_of({entry->record, sizeof(perf_event_header)}).size});
    waiting_.erase(waiting_.begin(), entry);
    sorted_ = waiting_.size();
  }

  std::function<void(Bytes)> emit_;
  std::vector<Entry> waiting_;
  size_t sorted_ = 0;  // how many of the first are in order
  uint64_t latest_ns_ = 0, round_latest_ns_ = 0;
};

}  // namespace scorch::importers
