#pragma once

#include <string>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch::exporters {

// One thread's samples, across its renames and execs.
struct Timeline {
  ThreadId thread{};  // the row with the most weight, for its name
  uint64_t weight = 0;
  std::vector<const Sample*> samples;  // in time order
};

// Heaviest first.
std::vector<Timeline> split_by_thread(const Profile& profile, EventId event);

// Follows a series of stacks at the cost of the frames that change from one to the next.
class StackPath {
 public:
  explicit StackPath(const Profile& profile) : profile_(profile) {}

  // Returns how many of the frames, from the root, stayed.
  size_t move_to(StackId stack);

  size_t size() const { return path_.size(); }
  StackId stack(size_t depth) const { return path_[depth]; }
  FrameId frame(size_t depth) const { return profile_.stacks[path_[depth]].frame; }

 private:
  const Profile& profile_;
  std::vector<StackId> path_, entered_;
};

}  // namespace scorch::exporters
