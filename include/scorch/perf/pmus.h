#pragma once

#include <cstdint>
#include <map>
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
  // Of each subfolder, by lower-case name. Metrics ask hundreds of PMUs about hundreds of names.
  mutable std::map<std::string, std::map<std::string, std::string>, std::less<>> listings;

  // The trimmed text of a file such as "format/umask"; its last part may be in any letter case.
  std::optional<std::string> read(std::string_view subfolder, std::string_view file) const;
  std::vector<std::string> event_names() const;
  // "cpu" means every core PMU, and "imc" or "uncore_imc" means uncore_imc_0, uncore_imc_1 and so on.
  bool answers_to(std::string_view wanted) const;
};

// The machine's PMUs and tracepoints. Nothing is read until it is asked for.
class Pmus {
 public:
  explicit Pmus(std::string sysfs = "/sys") : sysfs_(std::move(sysfs)) {}

  const std::vector<Pmu>& all();
  // None in a VM without counters; several on a hybrid CPU.
  const std::vector<Pmu>& cores();

  // tracefs's events folder; empty when it is not mounted or not readable.
  std::string tracepoint_folder() const;
  // As "subsystem:name", sorted. The patterns may hold * and ?, and ignore letter case.
  std::vector<std::string> tracepoints(const std::string& subsystem = "*",
                                       const std::string& name = "*") const;

 private:
  std::string sysfs_;
  std::optional<std::vector<Pmu>> all_, cores_;
};

inline constexpr std::string_view kNoCorePmu =
    "this machine has no hardware counters (as in a VM without a PMU)";
inline constexpr std::string_view kNoSuchEvent = "this CPU has no such event";
inline constexpr std::string_view kNoTracefs =
    "tracepoints need tracefs mounted at /sys/kernel/tracing, and the right to read it (root)";

}  // namespace scorch::perf
