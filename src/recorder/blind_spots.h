#pragma once

#include <set>
#include <string>
#include <vector>

#include "sampler.h"

namespace scorch::recorder {

// Watches the records go by, to say at the end what the samples missed and what would reveal it.
class BlindSpots {
 public:
  // Borrows the summary. The options keep it from advising what the user has already done.
  explicit BlindSpots(const SamplingSummary& summary, RecordOptions options = {});

  void observe(const capture::Record& record);
  void set_paused(bool paused) {
    paused_ = paused;
    has_sampled_ = has_sampled_ || !paused;
  }
  // The command, whose processes are the targets, has ended by itself.
  void note_command_ended() { command_ended_ = true; }
  // For what was observed since the last call, and its totals.
  std::vector<std::string> take_notes(const std::vector<Total>& totals);

 private:
  struct Counts {
    uint64_t samples = 0;
    uint64_t sampled_ns = 0;
    uint64_t used_ns = 0;
    uint64_t total_ns = 0;
    uint64_t exits = 0;
    uint64_t waits = 0;
    uint64_t lost = 0;
    uint64_t throttled_ns = 0;
  };

  std::string explain_survivors(const Counts& counts) const;
  std::string explain_no_samples(const std::vector<Total>& totals) const;
  std::string explain_unsampled(const Counts& counts, double system_share) const;

  const SamplingSummary& summary_;
  size_t clock_;  // the first accounted one, or past the end
  const RecordOptions options_;
  Counts counts_;
  std::set<int32_t> children_;  // processes that a command started, and that have not exited
  bool paused_ = options_.starts_paused();
  bool has_sampled_ = !paused_;
  bool command_ended_ = false;
};

}  // namespace scorch::recorder
