#pragma once

#include <gmock/gmock.h>

#include <map>

#include "scorch/base/suggestion.h"
#include "scorch/metrics/metric_plan.h"
#include "support/fake_sysfs.h"

namespace scorch::metrics {

using Counts = std::map<std::string, double>;

// Definitions on a made-up machine, where every event opens.
class Metrics : public testing::Test {
 protected:
  Definitions& load(const std::vector<std::string>& paths,
                    const std::string& cpu_id = "GenuineIntel-6-55-4") {
    return definitions.emplace(paths, Machine{cpu_id, sysfs.root()});
  }
  Definitions& load_text(std::string_view json) { return load({files.write("m.json", json)}); }

  MetricPlan plan(std::string_view names) {
    return {*definitions, definitions->select(names), {.threads = {1}}, [](const perf::Event&) {
              return std::string();
            }};
  }
  std::vector<MetricValue> evaluate(std::string_view names, const Counts& counts) {
    const MetricPlan planned = plan(names);
    std::vector<std::optional<double>> values;
    for (const perf::EventGroup& group : planned.groups()) {
      for (const perf::Event& event : group.events) {
        const auto count = counts.find(lower_case(event.name));
        values.push_back(count == counts.end() ? std::nullopt : std::optional{count->second});
      }
    }
    return planned.evaluate(values);
  }
  double value(std::string_view name, const Counts& counts) {
    return evaluate(name, counts).at(0).value.value_or(kUnknown);
  }
  std::vector<std::string> groups(std::string_view names) {
    std::vector<std::string> lists;
    const MetricPlan planned = plan(names);
    for (const perf::EventGroup& group : planned.groups()) {
      std::vector<std::string> members;
      for (const perf::Event& event : group.events) members.push_back(event.name);
      lists.push_back(comma_list(members));
    }
    return lists;
  }
  perf_event_attr attr(std::string_view name) {
    return definitions->parse_events(name).at(0).events.at(0).encodings.at(0).attr;
  }

  test::FakeSysfs sysfs, files;
  std::optional<Definitions> definitions;
};

}  // namespace scorch::metrics
