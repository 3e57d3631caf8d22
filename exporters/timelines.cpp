#include "timelines.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace scorch::exporters {

std::vector<Timeline> split_by_thread(const Profile& profile, EventId event) {
  constexpr size_t kUnseen = SIZE_MAX;
  std::vector<Timeline> timelines;
  std::map<std::tuple<int32_t, int32_t, StringId>, size_t> by_identity;
  Table<ThreadId, size_t> timeline_of(profile.threads.size(), kUnseen);
  Table<ThreadId, uint64_t> weights(profile.threads.size());
  for (const Sample& sample : profile.samples) {
    if (sample.event != event) continue;
    size_t& index = timeline_of[sample.thread];
    if (index == kUnseen) {
      const Thread& thread = profile.threads[sample.thread];
      const StringId name = thread.tid < 0 ? thread.name : StringId::Empty;
      index = by_identity.try_emplace({thread.pid, thread.tid, name}, timelines.size()).first->second;
      if (index == timelines.size()) timelines.push_back({sample.thread});
    }
    Timeline& timeline = timelines[index];
    timeline.samples.push_back(&sample);
    timeline.weight += sample.weight;
    weights[sample.thread] += sample.weight;
    if (weights[sample.thread] > weights[timeline.thread]) timeline.thread = sample.thread;
  }
  std::stable_sort(timelines.begin(), timelines.end(),
                   [](const Timeline& a, const Timeline& b) { return a.weight > b.weight; });
  return timelines;
}

size_t StackPath::move_to(StackId stack) {
  // Ids fall towards the root, so the two paths meet like two sorted lists.
  for (;; stack = profile_.stacks[stack].caller) {
    while (!path_.empty() && path_.back() > stack) path_.pop_back();
    if (stack == (path_.empty() ? StackId::Empty : path_.back())) break;
    entered_.push_back(stack);
  }
  const size_t kept = path_.size();
  path_.insert(path_.end(), entered_.rbegin(), entered_.rend());
  entered_.clear();
  return kept;
}

}  // namespace scorch::exporters
