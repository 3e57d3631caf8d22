#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scorch/metrics/expression.h"
#include "scorch/perf/event.h"
#include "scorch/perf/pmus.h"

namespace scorch::metrics {

struct Metric {
  std::string name;
  std::string description;
  std::vector<std::string> groups;
  Expression expression;
  double scale = 1;  // with `unit`, for display only: other metrics see the formula's own value
  std::string unit;
  std::string pmu;         // the kind of core that it is for on a hybrid CPU; else empty
  bool ungrouped = false;  // its events must not be grouped
  std::string file;        // empty if it is built in
  bool foreign = false;    // built in, but only for other CPUs
  bool replaced = false;   // a later definition has its name
  bool contested = false;  // it replaced one from another of the user's files

  // With the kind of core, if it has one.
  std::string label() const { return pmu.empty() ? name : name + " [" + pmu + "]"; }
};

struct EventDefinition {
  std::string name;  // in lower case
  std::string description;
  perf::ModelEvent event;
};

// What chooses the built-in definitions and encodes them.
struct Machine {
  std::string
      cpu_id;  // "GenuineIntel-6-55-4", or an Arm MIDR; empty for this CPU, or PERF_CPUID if that is set
  std::string sysfs = "/sys";
};

// Events and metrics: the user's files, then those built in for the CPU, then libpfm4's events. Only the
// user's files are read at once, so one that is never asked costs nothing.
class Definitions : public perf::ModelEvents {
 public:
  // Each path is a file or a folder. Throws Error for a bad file, or a cycle among metrics.
  explicit Definitions(const std::vector<std::string>& paths = {}, const Machine& machine = {});
  ~Definitions() override;

  std::vector<perf::ModelEvent> find(const std::string& name) override;
  std::vector<std::string> names() override;
  std::vector<perf::EventGroup> parse_events(std::string_view text);

  // Those of the files and the built-in ones, by name.
  std::vector<const EventDefinition*> events();
  // In the order of their definition, without those that were replaced.
  std::vector<const Metric*> metrics();
  // The metrics and groups in a list such as "Summary,IPC". Throws UsageError, with suggestions.
  std::vector<const Metric*> select(std::string_view list);
  // The metric that a name in a formula means; null if it means an event.
  const Metric* referred_to(const Metric& from, const std::string& name);

  const std::string& cpu_id();
  perf::Pmus& pmus() { return pmus_; }

 private:
  struct Tables;
  Tables& tables();
  void check_references();

  std::vector<std::string> paths_;
  std::string cpu_id_;
  perf::Pmus pmus_;
  std::unique_ptr<Tables> tables_;
};

}  // namespace scorch::metrics
