#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "scorch/analysis/filter.h"
#include "scorch/base/error.h"

namespace scorch::exporters {

// A heap's events are written together, as pprof's users expect. Any other has its number of samples beside
// it, unless its weight is that number.
struct SampleTypes {
  SampleTypes(const Profile& profile, EventId chosen) : column_of(profile.events.size(), kAbsent) {
    const Event& event = profile.events[chosen];
    const bool is_heap = is_heap_event(event) && event.unit != Unit::Samples;
    has_counts = !is_heap && event.unit != Unit::Samples;
    for (size_t index = 0; index < profile.events.size(); ++index) {
      const Event& other = profile.events.at(index);
      if (index != index_of(chosen) && !(is_heap && is_heap_event(other))) continue;
      column_of.at(index) = size();
      events.push_back(&other);
    }
  }
  size_t size() const { return events.size() + (has_counts ? 1 : 0); }

  static constexpr size_t kAbsent = SIZE_MAX;
  bool has_counts = false;  // in column 0
  std::vector<const Event*> events;
  Table<EventId, size_t> column_of;
};

// What each thread spent in each stack, in the order of first use, in which neighbours share most callers.
struct StackSums {
  StackSums(const Profile& profile, const SampleTypes& types) {
    constexpr uint32_t kNone = UINT32_MAX;
    // Most stacks are one thread's alone, and need no hashing.
    Table<StackId, uint32_t> first_rows(profile.stacks.size(), kNone);
    absl::flat_hash_map<std::pair<ThreadId, StackId>, uint32_t> other_rows;
    std::vector<uint64_t> totals(types.size());
    for (const Sample& sample : profile.samples) {
      const size_t column = types.column_of[sample.event];
      if (column == SampleTypes::kAbsent) continue;
      const auto next = static_cast<uint32_t>(rows.size());
      uint32_t row = first_rows[sample.stack] = std::min(first_rows[sample.stack], next);
      if (row != next && rows[row].first != sample.thread)
        row = other_rows.try_emplace({sample.thread, sample.stack}, next).first->second;
      if (row == next) {
        rows.emplace_back(sample.thread, sample.stack);
        values.resize(values.size() + types.size());
      }
      if (types.has_counts) values[row * types.size()] += sample.count;
      values[row * types.size() + column] += sample.weight;
      if ((totals[column] += sample.weight) > INT64_MAX)
        fail("the weights add up to more than pprof's 63 bits\nchoose another format");
    }
  }

  std::vector<std::pair<ThreadId, StackId>> rows;
  std::vector<uint64_t> values;  // each row's in turn
};

}  // namespace scorch::exporters
