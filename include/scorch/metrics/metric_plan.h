#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "scorch/counters/target.h"
#include "scorch/metrics/definitions.h"

namespace scorch::metrics {

struct MetricValue {
  const Metric* metric = nullptr;
  size_t first_event = 0;            // beside which to show it
  std::optional<double> value;       // with its ScaleUnit applied
  std::vector<std::string> lacking;  // why there is none; if this is empty too, the formula divided by zero
};

// The events that some metrics need, and how to get the metrics from their counts.
class MetricPlan {
 public:
  // Why an event cannot be counted; empty if it can.
  using Probe = std::function<std::string(const perf::Event&)>;
  static std::string try_opening(const perf::Event& event);

  MetricPlan(Definitions& definitions, const std::vector<const Metric*>& metrics, counters::Target target,
             Probe probe = try_opening);

  // A weak group for each metric's hardware events, unless another's has them all; the rest are single.
  const std::vector<perf::EventGroup>& groups() const { return groups_; }
  // The counts are those of every event of every group in order, in the units that stat shows.
  std::vector<MetricValue> evaluate(std::span<const std::optional<double>> counts) const;
  // What each metric lacks on this machine, before anything is counted.
  std::vector<MetricValue> preview() const;

 private:
  // Where one symbol gets its value.
  struct Input {
    double constant = kUnknown;
    std::optional<size_t> step;
    std::optional<size_t> event;  // in events_
    bool needed = false;
  };
  struct Step {
    const Metric* metric;
    std::vector<Input> inputs;
    double constant = kUnknown;
    bool needed = false;
  };
  struct Slot {
    size_t group, member;
  };
  // A chosen metric last, after the metrics that it uses.
  struct Program {
    std::vector<Step> steps;
    std::vector<size_t> events;
    std::map<size_t, Slot> slots;  // for each of the events
  };

  size_t add_step(Program& program, const Metric& metric, const std::string& pmu,
                  std::map<const Metric*, size_t>& done);
  Input input_for(const Symbol& symbol, const std::string& pmu);
  size_t event_named(const std::string& name, const std::string& pmu);
  void mark_needed(Program& program);
  void place_events(Program& program);
  Slot place_topdown(size_t event);
  Slot place_group(const std::vector<size_t>& events, size_t wanted);
  MetricValue evaluate(const Program& program, std::span<const std::optional<double>> counts,
                       const std::vector<size_t>& group_starts) const;

  Definitions& definitions_;
  counters::Target target_;
  Probe probe_;
  std::vector<Program> programs_;
  std::vector<perf::Event> events_;
  std::map<std::pair<std::string, std::string>, size_t> event_ids_;  // by name and kind of core
  std::map<std::string, double> literals_;
  std::vector<std::vector<size_t>> members_;  // of each group, in events_
  std::map<std::string, size_t> topdown_groups_;
  std::vector<perf::EventGroup> groups_;
};

}  // namespace scorch::metrics
