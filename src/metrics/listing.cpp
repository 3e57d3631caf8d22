#include "scorch/metrics/listing.h"

#include <fnmatch.h>

#include <algorithm>

#include "libpfm.h"
#include "scorch/base/suggestion.h"
#include "scorch/metrics/metric_plan.h"
#include "scorch/perf/generic_events.h"

namespace scorch::metrics {
namespace {

class Lister {
 public:
  Lister(Output& out, Definitions& definitions, std::string_view pattern)
      : out_(out), definitions_(definitions), pattern_(formatted("*{}*", pattern)) {}

  bool printed() const { return printed_; }

  void generic(uint32_t type, std::string_view kind) {
    for (const perf::GenericEvent& event : perf::generic_events()) {
      const std::string names = event.alias.empty() ? event.name : event.name + " OR " + event.alias;
      if (event.type == type && wanted(names)) print_event(names, kind, !can_count(event.name));
    }
    if (type != PERF_TYPE_SOFTWARE) return;
    for (const auto& [name, tool] : perf::kToolEvents) {
      if (wanted(std::string(name))) print_event(std::string(name), "Tool event", false);
    }
  }

  void tracepoints() {
    for (const std::string& name : definitions_.pmus().tracepoints()) {
      if (wanted(name)) print_event(name, "Tracepoint event", false);
    }
  }

  void pmu_events() {
    const std::vector<perf::Pmu>& pmus = definitions_.pmus().all();
    for (const perf::Pmu& pmu : pmus) {
      for (const std::string& event : pmu.event_names()) {
        const std::string name = formatted("{}/{}/", pmu.name, event);
        if (wanted(name)) print_event(name, "Kernel PMU event", false);
      }
    }
    const auto lacks_pmu = [&](std::string_view name) {
      return std::none_of(pmus.begin(), pmus.end(),
                          [&](const perf::Pmu& pmu) { return pmu.answers_to(name); });
    };
    for (const EventDefinition* event : definitions_.events()) {
      if (!wanted(event->name)) continue;
      print_event(event->name, formatted("{} event", event->event.pmu), lacks_pmu(event->event.pmu));
      if (!event->description.empty()) out_.print("       [{}]\n", printable(event->description));
    }
    for (const std::string& name : libpfm_names()) {
      if (wanted(name)) print_event(name, "libpfm4 event", lacks_pmu("cpu"));
    }
  }

  void metrics() {
    for (const MetricValue& result : previews(false)) print_metric(result);
  }

  void metric_groups() {
    const std::vector<MetricValue> results = previews(true);
    // By lower-case name, with the metrics of no group last.
    std::map<std::tuple<bool, std::string, std::string>, std::vector<const MetricValue*>> groups;
    for (const MetricValue& result : results) {
      if (result.metric->groups.empty()) groups[{true, "", "(in no group)"}].push_back(&result);
      for (const std::string& group : result.metric->groups)
        groups[{false, lower_case(group), group}].push_back(&result);
    }
    for (const auto& [key, members] : groups) {
      out_.print("{}{}:\n", printed_ ? "\n" : "", printable(std::get<2>(key)));
      for (const MetricValue* member : members) print_metric(*member);
    }
  }

 private:
  bool wanted(const std::string& name) const {
    return ::fnmatch(pattern_.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  }

  bool can_count(const std::string& name) {
    return MetricPlan::try_opening(definitions_.parse_events(name)[0].events[0]).empty();
  }

  std::vector<MetricValue> previews(bool by_group_too) {
    std::vector<const Metric*> metrics = definitions_.metrics();
    std::erase_if(metrics, [&](const Metric* metric) {
      return !wanted(metric->name) && !(by_group_too && wanted(comma_list(metric->groups)));
    });
    std::stable_sort(metrics.begin(), metrics.end(), [](const Metric* a, const Metric* b) {
      return lower_case(a->name) < lower_case(b->name);
    });
    return MetricPlan{definitions_, metrics, {.threads = {0}}}.preview();
  }

  void print_event(std::string_view name, std::string_view kind, bool unsupported) {
    out_.print("  {:<50} [{}]{}\n", printable(name), printable(kind), unsupported ? " <not supported>" : "");
    printed_ = true;
  }

  void print_metric(const MetricValue& result) {
    out_.print("  {}", printable(result.metric->label()));
    if (!result.lacking.empty())
      out_.print("  <not supported> lacks {}", printable(comma_list(result.lacking)));
    out_.put('\n');
    if (!result.metric->description.empty())
      out_.print("       [{}]\n", printable(result.metric->description));
    printed_ = true;
  }

  Output& out_;
  Definitions& definitions_;
  std::string pattern_;
  bool printed_ = false;
};

}  // namespace

bool print_listing(Output& out, Definitions& definitions, std::string_view what) {
  struct Kind {
    std::string_view name, long_name;
    void (*print)(Lister&);
  };
  static constexpr Kind kKinds[] = {
      {"hw", "hardware", [](Lister& lister) { lister.generic(PERF_TYPE_HARDWARE, "Hardware event"); }},
      {"sw", "software", [](Lister& lister) { lister.generic(PERF_TYPE_SOFTWARE, "Software event"); }},
      {"cache", "hwcache",
       [](Lister& lister) { lister.generic(PERF_TYPE_HW_CACHE, "Hardware cache event"); }},
      {"pmu", "pmus", [](Lister& lister) { lister.pmu_events(); }},
      {"tracepoint", "tracepoints", [](Lister& lister) { lister.tracepoints(); }},
      {"metric", "metrics", [](Lister& lister) { lister.metrics(); }},
      {"metricgroup", "metricgroups", [](Lister& lister) { lister.metric_groups(); }}};
  const std::string lower = lower_case(what);
  const auto is_named = [&](const Kind& kind) { return lower == kind.name || lower == kind.long_name; };
  const bool one_kind = std::any_of(std::begin(kKinds), std::end(kKinds), is_named);
  Lister lister{out, definitions, one_kind ? "" : what};
  for (const Kind& kind : kKinds) {
    if (one_kind ? is_named(kind) : kind.name != "metric") kind.print(lister);
  }
  return lister.printed();
}

}  // namespace scorch::metrics
