#include "scorch/analysis/function_costs.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "stack_weights.h"

namespace scorch {
namespace {

// By the function's innermost frame, then the leaf frame, which is that or is inlined into it.
using OwnWeights = std::map<std::pair<FrameId, FrameId>, uint64_t>;

OwnWeights own_weights(const Profile& profile, const StackWeights& weights, StringId function) {
  Table<StackId, StackId> owners(profile.stacks.size());
  OwnWeights own;
  for (size_t index = 1; index < profile.stacks.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    if (weights.total(stack) == 0) continue;
    const auto [caller, leaf] = profile.stacks[stack];
    const Frame& frame = profile.frames[leaf];
    owners[stack] = frame.function == function ? stack : frame.inlined ? owners[caller] : StackId::Empty;
    if (owners[stack] == StackId::Empty) continue;
    if (const uint64_t self = weights.self(stack); self > 0)
      own[{profile.stacks[owners[stack]].frame, leaf}] += self;
  }
  return own;
}

void add_inlined(std::vector<InlinedCost>& parts, const Frame& leaf, uint64_t weight) {
  const auto same = std::find_if(parts.begin(), parts.end(), [&](const InlinedCost& part) {
    return std::tie(part.frame.function, part.frame.file, part.frame.line) ==
           std::tie(leaf.function, leaf.file, leaf.line);
  });
  (same == parts.end() ? parts.emplace_back(InlinedCost{leaf}) : *same).self += weight;
}

using Site = std::pair<size_t, uint64_t>;

std::vector<SiteCost> costs_by_site(const Profile& profile, const StackWeights& weights,
                                    const OwnWeights& own, StringId function, Site (*site_of)(const Frame&)) {
  std::map<Site, uint32_t> numbers;
  for (const Frame& frame : profile.frames) {
    if (frame.function == function) numbers[site_of(frame)];
  }
  uint32_t count = 0;
  for (auto& entry : numbers) entry.second = count++;
  Table<FrameId, uint32_t> number_of;
  for (const Frame& frame : profile.frames) {
    number_of.push_back(frame.function == function ? numbers[site_of(frame)] : StackWeights::kNoKey);
  }

  std::vector<SiteCost> sites;
  for (const auto& sum :
       weights.sum_by(count, [&](StackId stack) { return number_of[profile.stacks[stack].frame]; })) {
    sites.push_back(
        {sum.total > 0 ? profile.frames[profile.stacks[sum.heaviest].frame] : Frame{}, {0, sum.total}});
  }
  for (const auto& [frames, weight] : own) {
    SiteCost& site = sites[number_of[frames.first]];
    site.cost.self += weight;
    if (frames.first != frames.second) add_inlined(site.inlined, profile.frames[frames.second], weight);
  }
  std::erase_if(sites, [](const SiteCost& site) { return site.cost.total == 0; });
  for (SiteCost& site : sites) {
    std::stable_sort(site.inlined.begin(), site.inlined.end(),
                     [](const auto& a, const auto& b) { return a.self > b.self; });
  }
  return sites;
}

}  // namespace

FunctionCosts function_costs(const Profile& profile, EventId event, StringId function) {
  const StackWeights weights(profile, event, function);
  const OwnWeights own = own_weights(profile, weights, function);
  const auto costs = [&](Site (*site_of)(const Frame&)) {
    return costs_by_site(profile, weights, own, function, site_of);
  };
  const auto whole = costs([](const Frame&) { return Site{}; });
  return {.whole = whole.empty() ? Cost{} : whole[0].cost,
          .lines = costs([](const Frame& frame) {
            return Site{index_of(frame.file), frame.line};
          }),
          .addresses = costs([](const Frame& frame) {
            return Site{index_of(frame.module), frame.address};
          })};
}

}  // namespace scorch
