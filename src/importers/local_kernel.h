#pragma once

#include <absl/container/flat_hash_set.h>

#include <future>
#include <string>

#include "perf_header.h"
#include "scorch/capture/kernel_symbols.h"

namespace scorch::importers {

// perf.data holds no kernel symbols. Those of this machine serve, if the recording is of this very kernel
// at this very address.
class LocalKernel {
 public:
  explicit LocalKernel(const PerfHeader& header);

  void add_mapping(const capture::Mapping& mapping);
  void add_addresses(std::span<const uint64_t> chain);

  void write_symbols(capture::RecordSink& sink);

 private:
  bool same_release_ = false;
  bool same_build_ = false;
  std::string anchor_;  // a symbol whose address perf noted
  uint64_t anchor_address_ = 0;
  absl::flat_hash_set<std::pair<std::string, uint64_t>> modules_;  // name and address
  absl::flat_hash_set<uint64_t> addresses_;
  std::future<capture::KernelSymbols> symbols_;  // read while the samples are
};

}  // namespace scorch::importers
