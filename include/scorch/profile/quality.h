#pragma once

#include <optional>
#include <string>

#include "scorch/profile/profile.h"

namespace scorch {

// How far a profile can be trusted. Shares run from 0 to 1, and are empty when the source does not say.
struct Quality {
  uint64_t samples = 0;
  std::optional<double> complete_stacks;    // of samples: those known to reach their root
  std::optional<double> inferred_stacks;    // of samples: those among the complete ones that needed inference
  std::optional<double> cut_stacks;         // of samples: those known not to reach their root
  std::optional<double> unverified_stacks;  // of samples: the rest
  std::optional<double> named_frames;       // of the code frames in all samples' stacks
  std::optional<uint64_t> lost_records;     // empty when none are known of and the source keeps no count
  double unsampled = 0;                     // of CPU time: counted by the kernel, covered by no sample
};

// Of one event, or of all.
Quality measure_quality(const Profile& profile, std::optional<EventId> event = std::nullopt);

// "3,012 samples, 99.2% complete stacks (1.1% inferred), 99.9% named frames, 0 lost records, 4.0% unsampled"
std::string quality_line(const Quality& quality);

}  // namespace scorch
