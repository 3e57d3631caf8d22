#pragma once

#include <string>
#include <vector>

#include "sampler.h"

namespace scorch::recorder {

// Watches the records go by, to say at the end what the samples missed and what would reveal it.
class BlindSpots {
 public:
  explicit BlindSpots(const SamplingSummary& summary);

  void observe(const capture::Record& record);
  // For what was observed since the last call, and its totals.
  std::vector<std::string> take_notes(const std::vector<Total>& totals);

 private:
  struct Counts {
    uint64_t samples = 0;
    uint64_t sampled_ns = 0;
    uint64_t used_ns = 0;
    uint64_t total_ns = 0;
    uint64_t exits = 0;
    uint64_t lost = 0;
    uint64_t throttled_ns = 0;
  };

  std::string explain_no_samples(const std::vector<Total>& totals) const;
  std::string explain_unsampled(const Counts& counts, double system_share) const;

  const SamplingSummary& summary_;
  size_t clock_;  // the first accounted one, or past the end
  Counts counts_;
};

}  // namespace scorch::recorder
