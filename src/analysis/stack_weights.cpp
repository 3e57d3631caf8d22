#include "stack_weights.h"

#include <utility>

namespace scorch {

Table<StackId, uint8_t> stacks_with(const Profile& profile, const Table<StringId, uint8_t>& marked_names) {
  // Small enough to stay in the cache, which the frames are not.
  Table<FrameId, uint8_t> marked_frames;
  for (const Frame& frame : profile.frames) marked_frames.push_back(marked_names[frame.function]);
  Table<StackId, uint8_t> marked(profile.stacks.size());
  for (size_t index = 1; index < marked.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    marked[stack] = marked[profile.stacks[stack].caller] | marked_frames[profile.stacks[stack].frame];
  }
  return marked;
}

StackWeights::StackWeights(const Profile& profile, EventId event, std::optional<StringId> through)
    : nodes_(profile.stacks.size()) {
  Table<StackId, uint8_t> wanted;
  if (through) {
    Table<StringId, uint8_t> names(profile.strings.size());
    names[*through] = 1;
    wanted = stacks_with(profile, names);
  }
  for (const Sample& sample : profile.samples) {
    if (sample.event == event && (!through || wanted[sample.stack] != 0))
      nodes_[sample.stack].total += sample.weight;
  }
  for (size_t index = nodes_.size() - 1; index > 0; --index) {
    const auto stack = static_cast<StackId>(index);
    if (nodes_[stack].total == 0) continue;
    Node& caller = nodes_[profile.stacks[stack].caller];
    caller.total += nodes_[stack].total;
    nodes_[stack].sibling = std::exchange(caller.first_callee, stack);
  }
}

}  // namespace scorch
