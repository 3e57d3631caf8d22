#pragma once

#include <array>
#include <optional>
#include <unordered_set>
#include <vector>

#include "scorch/capture/kernel_symbols.h"

namespace scorch::recorder {

// Supplies the kernel symbols that the samples need. Only load() may run while note() does.
class KernelNamer {
 public:
  void note(std::span<const uint64_t> addresses) {
    for (const uint64_t address : addresses) {
      uint64_t& slot = recent_[(address * 0x9e3779b97f4a7c15) >> (64 - kRecentBits)];
      if (std::exchange(slot, address) != address) pending_.push_back(address);
    }
  }

  bool has_pending() const { return !pending_.empty(); }
  // Reads kallsyms the first time, which is slow.
  void load();
  bool is_loaded() const { return symbols_.has_value(); }
  bool is_hidden() const { return symbols_ && symbols_->empty(); }

  // Writes the symbols of the addresses noted since the last call, unless it has before. Needs load().
  void write_pending(capture::RecordSink& sink);
  void forget_written();

 private:
  static constexpr unsigned kRecentBits = 13;

  std::array<uint64_t, size_t{1} << kRecentBits> recent_{};
  std::vector<uint64_t> pending_;
  std::unordered_set<uint64_t> written_;  // symbols' starts
  std::optional<capture::KernelSymbols> symbols_;
};

}  // namespace scorch::recorder
