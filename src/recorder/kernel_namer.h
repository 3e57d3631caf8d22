#pragma once

#include <array>
#include <future>
#include <optional>
#include <unordered_set>
#include <vector>

#include "bpf/symbol_finder.h"
#include "scorch/capture/kernel_symbols.h"

namespace scorch::recorder {

// Supplies the kernel symbols that the samples need, through BPF where it may. Otherwise it reads kallsyms,
// which is slow, so a thread of its own does that, and only once an address is waiting for a name. It is read
// again when modules have come or gone.
class KernelNamer {
 public:
  enum class Wait : bool { No, Yes };

  // Reads kallsyms and modules from that folder.
  explicit KernelNamer(std::string proc = "/proc") : proc_(std::move(proc)) {}

  void note(std::span<const uint64_t> addresses) {
    for (const uint64_t address : addresses) {
      uint64_t& slot = recent_[(address * 0x9e3779b97f4a7c15) >> (64 - kRecentBits)];
      if (std::exchange(slot, address) != address) pending_.push_back(address);
    }
  }

  // Writes the symbols of the addresses noted so far, unless it has before or they are still being read.
  void write_pending(capture::RecordSink& sink, Wait wait);
  void forget_written();

  bool is_reading() const { return reading_.valid(); }
  bool is_hidden() const { return symbols_ && symbols_->empty(); }

 private:
  static constexpr unsigned kRecentBits = 13;

  bool are_symbols_stale() const;

  const std::string proc_;
  std::string modules_;  // when the symbols were read
  std::array<uint64_t, size_t{1} << kRecentBits> recent_{};
  std::vector<uint64_t> pending_;
  std::unordered_set<uint64_t> written_;  // symbols' starts
  std::optional<bpf::SymbolFinder> finder_;
  std::future<capture::KernelSymbols> reading_;
  std::optional<capture::KernelSymbols> symbols_;
};

}  // namespace scorch::recorder
