#pragma once

#include "scorch/profile/builder.h"

namespace scorch {

// Sums profiles exactly. Their runs are laid end to end in time, and rows that no sample uses are left out.
class ProfileMerger {
 public:
  // Throws Error if a sum would not fit.
  void add(const Profile& profile);
  Profile finish() &&;

 private:
  EventId add_event(const Event& event);
  void add_run(const Profile& profile);

  ProfileBuilder merged_;
  bool is_first_ = true;
  uint64_t end_clock_ns_ = 0;  // of the last profile added
};

}  // namespace scorch
