#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace scorch::perf {

// A performance monitoring unit, as sysfs describes it.
struct Pmu {
  std::string name;
  std::string folder;
  uint32_t type = 0;
  std::vector<int> cpus;  // empty for all
  bool is_core = false;
  bool cpu_wide_only = false;

  // The trimmed text of a file such as "format/umask"; its last part may be in any letter case.
  std::optional<std::string> read(std::string_view subfolder, std::string_view file) const;
  std::vector<std::string> event_names() const;
};

// The machine's PMUs and tracepoints. Nothing is read until it is asked for.
class Pmus {
 public:
  explicit Pmus(std::string sysfs = "/sys") : sysfs_(std::move(sysfs)) {}

  const std::vector<Pmu>& all();
  // None in a VM without counters; several on a hybrid CPU.
  std::vector<const Pmu*> cores();
  // "cpu" gives the core PMUs, and "imc" or "uncore_imc" gives uncore_imc_0, uncore_imc_1 and so on.
  std::vector<const Pmu*> matching(std::string_view name);

  // tracefs's events folder; empty when it is not mounted or not readable.
  std::string tracepoint_folder() const;
  // As "subsystem:name", sorted.
  std::vector<std::string> tracepoints() const;

 private:
  std::string sysfs_;
  std::optional<std::vector<Pmu>> all_;
};

inline constexpr std::string_view kNoCorePmu =
    "this machine has no hardware counters (as in a VM without a PMU)";
inline constexpr std::string_view kNoTracefs =
    "tracepoints need tracefs mounted at /sys/kernel/tracing, and the right to read it (root)";

}  // namespace scorch::perf
