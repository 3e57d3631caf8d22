#include "slice_rows.h"

#define XXH_INLINE_ALL
#include <absl/container/flat_hash_map.h>
#include <xxhash.h>

#include <algorithm>
#include <map>

#include "scorch/base/clock.h"
#include "slice_labels.h"

namespace scorch::store {
namespace {

// Every scorch must give the same hash for the same values, so this is part of the schema.
template <class... Values>
uint64_t hash_of(const Values&... values) {
  thread_local std::string bytes;
  bytes.clear();
  const auto append = [](const auto& value) {
    if constexpr (std::is_scalar_v<std::remove_cvref_t<decltype(value)>>) {
      append_value(bytes, value);
    } else {
      append_string(bytes, value);
    }
  };
  (append(values), ...);
  return XXH3_64bits(bytes.data(), bytes.size());
}

class RowMaker {
 public:
  RowMaker(const Profile& profile, absl::flat_hash_set<uint64_t>& stored)
      : profile_(profile),
        stored_(stored),
        start_s_(static_cast<uint32_t>(profile.info.start_unix_ns / kNsPerSecond)),
        week_(last_day_of_week(day_of(start_s_))) {}

  SliceRows run() && {
    for (const Frame& frame : profile_.frames)
      frame_hashes_.push_back(with_fields(frame, [](const auto&... fields) { return hash_of(fields...); }));
    path_hashes_.resize(profile_.stacks.size());
    for (size_t index = 1; index < profile_.stacks.size(); ++index) {
      const auto [caller, frame] = profile_.stacks.at(index);
      path_hashes_.at(index) = hash_of(path_hashes_[caller], frame_hashes_[frame]);
    }
    add_samples();
    return std::move(rows_);
  }

 private:
  // Threads that differ only in their ids are one source.
  using Source = std::tuple<std::vector<std::string>, std::string_view, std::string_view>;
  struct Sums {
    uint64_t weight = 0;
    uint64_t count = 0;
  };
  struct Series {
    EventId event{};
    absl::flat_hash_map<uint64_t, Sums> by_stack;
  };
  using SeriesByHash = std::map<uint64_t, Series>;

  // In the order of the table's columns. There is no address: it would tell one build from another.
  template <class Use>
  uint64_t with_fields(const Frame& frame, Use use) const {
    const StringTable& strings = profile_.strings;
    const Module& module = profile_.modules[frame.module];
    return use(strings[frame.function], strings[module.path], strings[module.build_id], strings[frame.file],
               strings[frame.defined_in], frame.line, frame.kind, frame.wait, frame.inlined, frame.unnamed,
               frame.runtime);
  }

  uint64_t add_stack(StackId stack, StackEnd end) {
    const uint64_t hash = hash_of(path_hashes_[stack], end);
    if (!stored_.insert(hash).second) return hash;
    std::vector<uint64_t> frames;
    for (; stack != StackId::Empty; stack = profile_.stacks[stack].caller) {
      const FrameId id = profile_.stacks[stack].frame;
      frames.push_back(frame_hashes_[id]);
      if (!stored_.insert(frames.back()).second) continue;
      with_fields(profile_.frames[id], [&](const auto&... fields) {
        rows_.frames.add_row(week_, frames.back(), fields...);
        return frames.back();
      });
    }
    std::reverse(frames.begin(), frames.end());
    rows_.stacks.add_row(week_, hash, end, frames);
    return hash;
  }

  void add_samples() {
    std::map<Source, SeriesByHash> sources;
    absl::flat_hash_map<std::pair<ThreadId, EventId>, Series*> known;
    Sums total;
    for (const Sample& sample : profile_.samples) {
      Series*& series = known[{sample.thread, sample.event}];
      if (series == nullptr) {
        const Thread& thread = profile_.threads[sample.thread];
        const Event& event = profile_.events[sample.event];
        const std::string_view process = profile_.strings[thread.process_name],
                               name = profile_.strings[thread.name];
        series = &sources[{labels_for(profile_, thread), process, name}]
                         [hash_of(event.name, event.kind, event.unit, event.decimals, process, name)];
        series->event = sample.event;
      }
      for (Sums* sums : {&series->by_stack[add_stack(sample.stack, sample.end)], &total}) {
        sums->weight += sample.weight;
        sums->count += sample.count;
      }
    }
    // It depends on no name, so a capture that is resolved twice is one slice.
    const RunInfo& info = profile_.info;
    uint64_t slice = hash_of(info.start_unix_ns, info.duration_ns, total.weight, total.count);
    for (const std::string& label : labels_for(profile_, {})) slice = hash_of(slice, label);
    for (const auto& [source, all_series] : sources) {
      for (const auto& [hash, series] : all_series) add_series(slice, source, hash, series);
    }
  }

  void add_series(uint64_t slice, const Source& source, uint64_t hash, const Series& series) {
    std::vector<uint64_t> stacks, weights, counts;
    for (const auto& entry : series.by_stack) stacks.push_back(entry.first);
    // One order for all rows lets the server compress the runs of stacks that they share.
    std::sort(stacks.begin(), stacks.end());
    for (const uint64_t stack : stacks) {
      weights.push_back(series.by_stack.at(stack).weight);
      counts.push_back(series.by_stack.at(stack).count);
    }
    const auto& [labels, process, thread] = source;
    const Event& event = profile_.events[series.event];
    rows_.samples.add_row(day_of(start_s_), start_s_,
                          static_cast<double>(profile_.info.duration_ns) / kNsPerSecond, slice, precedence_,
                          labels, hash, event.name, series.event, event.kind, event.unit, event.decimals,
                          event.frequency_hz, process, thread, stacks, weights, counts);
  }

  const Profile& profile_;
  absl::flat_hash_set<uint64_t>& stored_;
  const uint32_t start_s_;
  const uint16_t week_;
  // The first copy of a slice wins, so that one which arrives during a query takes nothing from it.
  const uint64_t precedence_ = UINT64_MAX - now_ns(CLOCK_REALTIME);
  Table<FrameId, uint64_t> frame_hashes_;
  Table<StackId, uint64_t> path_hashes_;
  SliceRows rows_;
};

}  // namespace

SliceRows rows_of(const Profile& profile, absl::flat_hash_set<uint64_t>& stored) {
  return RowMaker(profile, stored).run();
}

}  // namespace scorch::store
