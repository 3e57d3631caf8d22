#pragma once

#include <string>

#include "scorch/profile/builder.h"
#include "timelines.h"

namespace scorch::exporters {

// A pprof location is a real frame with the functions inlined into it. Each is kept as a short stack: a
// chain.
class PprofLocations {
 public:
  explicit PprofLocations(const Profile& profile) : profile_(profile) {}

  // The ids of a stack's locations, leaf first, as packed varints. They last until the next call.
  std::string_view encode(StackId stack);

  // A chain's id is one more than its place here.
  const std::vector<StackId>& used() const { return used_; }
  const StackNode& link(StackId chain) { return chains_.profile().stacks[chain]; }

 private:
  struct Level {
    StackId chain;       // of the frames of this location so far
    size_t outer_bytes;  // that the ids of the locations outside it take
  };

  size_t put_id(const Level& level);

  const Profile& profile_;
  StackPath path_{profile_};
  std::vector<Level> levels_;  // by depth in path_
  std::string ids_;            // filled from its end, so that the next stack keeps the callers that it shares

  ProfileBuilder chains_;
  Table<FrameId, StackId> lone_chains_ = Table<FrameId, StackId>(profile_.frames.size());
  Table<StackId, uint32_t> id_of_chain_;
  std::vector<StackId> used_;
};

}  // namespace scorch::exporters
