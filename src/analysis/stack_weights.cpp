#include "stack_weights.h"

#include <utility>

namespace scorch {

StackWeights::StackWeights(const Profile& profile, EventId event) : nodes_(profile.stacks.size()) {
  for (const Sample& sample : profile.samples) {
    if (sample.event == event) nodes_[sample.stack].total += sample.weight;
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
