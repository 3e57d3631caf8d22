#include "thinning.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <random>

namespace scorch::exporters {
namespace {

// Rows that may stand for each other have the same event, and all have an interval or none has.
size_t kind_of_row(const Sample& row) { return 2 * index_of(row.event) + (row.duration_ns > 0 ? 1 : 0); }

// The weight at which a group is full, for each kind of row, so that every kind keeps the same share of its
// rows.
std::vector<double> group_weights(const Profile& profile, double share) {
  std::vector<std::vector<uint64_t>> weights(2 * profile.events.size());
  for (const Sample& row : profile.samples) weights[kind_of_row(row)].push_back(row.weight);
  std::vector<double> full;
  for (std::vector<uint64_t>& kind : weights) {
    // The heaviest rows stay whole, and the rest share the places that are left.
    std::sort(kind.begin(), kind.end());
    double places = std::max(share * static_cast<double>(kind.size()), 1.0), sum = 0;
    for (const uint64_t weight : kind) sum += static_cast<double>(weight);
    for (; places >= 2 && static_cast<double>(kind.back()) > sum / places; kind.pop_back(), --places) {
      sum -= static_cast<double>(kind.back());
    }
    full.push_back(sum / places);
  }
  return full;
}

}  // namespace

std::vector<Sample> thinned(const Profile& profile, size_t most) {
  const std::vector<double> full =
      group_weights(profile, static_cast<double>(most) / static_cast<double>(profile.samples.size()));
  // A fixed seed, so that one profile always gives one page.
  std::mt19937_64 random(1);
  constexpr size_t kNoGroup = SIZE_MAX;
  absl::flat_hash_map<std::pair<ThreadId, size_t>, size_t> open_groups;
  std::vector<Sample> kept;
  for (const Sample& row : profile.samples) {
    const auto is_full = [&](const Sample& group) {
      return group.weight > 0 && static_cast<double>(group.weight) >= full[kind_of_row(row)];
    };
    if (is_full(row)) {
      kept.push_back(row);
      continue;
    }
    size_t& open = open_groups.try_emplace({row.thread, kind_of_row(row)}, kNoGroup).first->second;
    if (open == kNoGroup || is_full(kept[open]) || kept[open].count > UINT32_MAX - row.count) {
      open = kept.size();
      kept.push_back(row);
      continue;
    }
    const uint64_t weight = kept[open].weight + row.weight;
    const uint32_t count = kept[open].count + row.count;
    if (weight > 0 && random() % weight < row.weight) kept[open] = row;
    kept[open].weight = weight;
    kept[open].count = count;
  }
  std::stable_sort(kept.begin(), kept.end(),
                   [](const Sample& a, const Sample& b) { return a.time_ns < b.time_ns; });
  return kept;
}

}  // namespace scorch::exporters
