#pragma once

#include <mutex>

#include "scorch/pipeline/slices.h"

namespace scorch::pipeline {

// Hands slices to a thread that asks for them, such as the one that draws top's screen.
class RecentSlices final : public SliceDestination {
 public:
  void take(const Slice& slice) override {
    if (!slice.profile) return;
    const std::lock_guard lock(mutex_);
    profiles_.push_back(*slice.profile);
  }

  // Those that have come since the last call, oldest first.
  std::vector<Profile> collect() {
    const std::lock_guard lock(mutex_);
    return std::exchange(profiles_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Profile> profiles_;
};

}  // namespace scorch::pipeline
