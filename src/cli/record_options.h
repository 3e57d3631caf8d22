#pragma once

#include "command.h"
#include "scorch/recorder/recorder.h"

namespace scorch::cli {

inline constexpr const char* kSamplerHelp = "bpf, perf or ptrace (default: the first that works)";

// The flags of `record` that say what to sample, and how.
class SamplingFlags {
 public:
  void declare(Options& options);
  // Throws UsageError.
  recorder::RecordOptions parse(const std::vector<std::string>& program) const;

 private:
  void parse_targets(recorder::RecordOptions& options) const;
  void parse_rate(recorder::RecordOptions& options) const;
  void parse_call_graph(recorder::RecordOptions& options) const;

  std::vector<std::string> events_, pids_, tids_;
  std::optional<std::string> frequency_, cpus_, call_graph_, ring_size_, delay_, sampler_;
  std::optional<uint64_t> period_;
  std::optional<double> duration_;
  bool all_cpus_ = false, no_children_ = false, off_cpu_ = false, idle_ = false, ignored_ = false;
};

// The value of -F. Throws UsageError.
uint64_t parse_frequency(const std::string& text);
// The value of --heap-interval. Throws UsageError.
uint64_t parse_heap_interval(const std::string& text);
// Throws UsageError unless it is at least `least`, and no more than a few years.
uint64_t seconds_to_ns(std::string_view option, double seconds, double least);

}  // namespace scorch::cli
