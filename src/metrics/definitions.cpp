#include "scorch/metrics/definitions.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "definition_file.h"
#include "definition_sources.h"
#include "libpfm.h"
#include "machine_facts.h"
#include "scorch/base/error.h"
#include "scorch/base/suggestion.h"
#include "scorch/perf/generic_events.h"

namespace scorch::metrics {
namespace {

constexpr size_t kMaxMetrics = 10'000;
constexpr size_t kMaxEventDefinitions = 200'000;
constexpr size_t kMaxReferenceDepth = 256;

std::string_view builtin_json(std::string_view name) {
  const auto files = builtin_files();
  return std::find_if(files.begin(), files.end(), [&](BuiltinFile file) { return file.name == name; })->json;
}

}  // namespace

struct Definitions::Tables {
  std::deque<Metric> metrics;
  std::unordered_map<std::string, std::vector<Metric*>> metrics_by_name;  // in lower case
  std::map<std::string, std::vector<EventDefinition>> events;             // one for each PMU
  std::map<std::string, Entry> standard;
  std::vector<std::string> other_cpus_events;  // built in, for any model

  void add(EventDefinition definition) {
    if (events.size() >= kMaxEventDefinitions) fail("there are more than {} events", kMaxEventDefinitions);
    std::vector<EventDefinition>& known = events[definition.name];
    // "cpu" overlaps each kind of core, and a core must not count an event twice.
    std::erase_if(known, [&](const EventDefinition& other) {
      return other.event.pmu == definition.event.pmu || other.event.pmu == "cpu" ||
             definition.event.pmu == "cpu";
    });
    known.push_back(std::move(definition));
  }

  void add(Metric metric) {
    if (metrics.size() >= kMaxMetrics) fail("there are more than {} metrics", kMaxMetrics);
    std::vector<Metric*>& namesakes = metrics_by_name[lower_case(metric.name)];
    for (Metric* other : namesakes) {
      if (other->name != metric.name ||
          (other->pmu != metric.pmu && other->file.empty() == metric.file.empty()))
        continue;
      other->replaced = true;
      metric.contested |= !other->file.empty() && other->file != metric.file;
    }
    namesakes.push_back(&metrics.emplace_back(std::move(metric)));
  }

  // Whether the entry defined something.
  bool add(Entry entry, const Source& source, bool builtin) {
    if (const std::string base{entry("ArchStdEvent")}; !base.empty()) {
      const auto found = standard.find(lower_case(base));
      if (found == standard.end())
        fail("no standard entry has that name\nname the folder that holds mapfile.csv");
      entry.insert(found->second.begin(), found->second.end());
    }
    const bool is_event = !entry("EventName").empty();
    const bool is_metric = !entry("MetricName").empty() || (!is_event && !entry("MetricExpr").empty());
    if (source.standard) {
      standard[lower_case(entry(is_event ? "EventName" : "MetricName"))] = entry;
      return false;
    }
    // Intel publishes each metric twice, and the form with a Formula is not in perf's language.
    if (entry.contains("Formula") && !entry.contains("MetricExpr")) return false;
    if (is_event) add(event_from(entry, source.pmu));
    if (is_metric) {
      Metric metric = metric_from(entry, source.pmu);
      if (!builtin) metric.file = source.path;
      add(std::move(metric));
    }
    return is_event || is_metric;
  }

  bool load(const Source& source, std::string_view json, bool builtin) {
    std::string place;
    bool defined = false;
    try {
      size_t number = 0;
      for (Entry& entry : parse_entries(json)) {
        place = formatted("entry {}: ", ++number);
        for (const char* key : {"ArchStdEvent", "EventName", "MetricName"}) {
          if (!entry(key).empty()) place = formatted("{} {}: ", *key == 'M' ? "metric" : "event", entry(key));
        }
        defined |= add(std::move(entry), source, builtin);
      }
    } catch (const Error& error) {
      fail("{}: {}{}", source.path, place, error.what());
    }
    return defined;
  }

  // A standard metric that this CPU lacks stays known, so that asking for it gets a reason.
  void load_builtin(const std::string& cpu_id, bool hybrid) {
    for (const Source& source : builtin_sources(cpu_id, hybrid))
      load(source, builtin_json(source.path), true);
    for (const auto& [name, entry] : standard) {
      if (metrics_by_name.contains(name)) continue;
      add(metric_from(entry, ""));
      metrics.back().foreign = true;
    }
    standard.clear();
  }

  bool is_another_cpus_event(const std::string& name) {
    if (other_cpus_events.empty()) {
      for (const BuiltinFile& file : builtin_files()) {
        for (const Entry& entry : parse_entries(file.json))
          other_cpus_events.push_back(lower_case(entry("EventName")));
      }
    }
    return !name.empty() && std::count(other_cpus_events.begin(), other_cpus_events.end(), name) > 0;
  }
};

Definitions::Definitions(const std::vector<std::string>& paths, const Machine& machine)
    : paths_(paths), cpu_id_(machine.cpu_id), pmus_(machine.sysfs) {
  if (!paths.empty()) check_references();
}

Definitions::~Definitions() = default;

const std::string& Definitions::cpu_id() {
  if (cpu_id_.empty()) cpu_id_ = this_cpu_id();
  return cpu_id_;
}

Definitions::Tables& Definitions::tables() {
  if (tables_) return *tables_;
  tables_ = std::make_unique<Tables>();
  const bool hybrid = pmus_.cores().size() > 1;
  tables_->load_builtin(cpu_id(), hybrid);
  for (const std::string& path : paths_) {
    bool defined = false;
    for (const Source& source : sources_at(path, cpu_id(), hybrid))
      defined |= tables_->load(source, read_definitions(source.path), false);
    if (!defined) {
      fail(
          "{} defines no event or metric\nexpected JSON entries with EventName, or with MetricName and "
          "MetricExpr "
          "(of Intel's metrics, those under metrics/perf)",
          path);
    }
  }
  return *tables_;
}

void Definitions::check_references() {
  std::unordered_map<const Metric*, size_t> heights;
  std::vector<const Metric*> trail;
  const auto visit = [&](const auto& self, const Metric& metric) -> size_t {
    if (const auto known = heights.find(&metric); known != heights.end()) return known->second;
    if (const auto again = std::find(trail.begin(), trail.end(), &metric); again != trail.end()) {
      std::string cycle;
      for (auto step = again; step != trail.end(); ++step) cycle += (*step)->name + " -> ";
      fail("{}: metric {}: a cycle among metrics: {}{}", metric.file, metric.name, cycle, metric.name);
    }
    trail.push_back(&metric);
    size_t height = 1;
    for (const Symbol& symbol : metric.expression.symbols()) {
      const Metric* used = symbol.kind == Symbol::Kind::Name ? referred_to(metric, symbol.text) : nullptr;
      if (used && trail.size() <= kMaxReferenceDepth) height = std::max(height, self(self, *used) + 1);
    }
    if (std::max(height, trail.size()) > kMaxReferenceDepth) {
      fail("{}: metric {}: a cycle, or metrics that use each other more than {} deep", metric.file,
           metric.name, kMaxReferenceDepth);
    }
    trail.pop_back();
    return heights[&metric] = height;
  };
  for (const Metric& metric : tables().metrics) visit(visit, metric);
}

const Metric* Definitions::referred_to(const Metric& from, const std::string& name) {
  const std::string lower = lower_case(name);
  const auto namesakes = tables().metrics_by_name.find(lower);
  if (namesakes == tables().metrics_by_name.end()) return nullptr;
  // The metric Instructions is made of the event instructions, so only a metric's exact name hides an event.
  const bool is_event = perf::find_generic_event(lower) || tables().events.contains(lower) ||
                        std::any_of(pmus_.all().begin(), pmus_.all().end(), [&](const perf::Pmu& pmu) {
                          return pmu.read("events", lower).has_value();
                        });
  const Metric* best = nullptr;
  const auto rank = [&](const Metric& metric) {
    return std::tuple{metric.file == from.file, !metric.file.empty(), metric.name == name,
                      metric.pmu == from.pmu};
  };
  for (const Metric* metric : namesakes->second) {
    if (from.file.empty() && !metric->file.empty()) continue;
    if (!metric->pmu.empty() && !from.pmu.empty() && metric->pmu != from.pmu) continue;
    if (is_event && (metric->name != name || metric->name == from.name)) continue;
    if (!best || rank(*metric) >= rank(*best)) best = metric;
  }
  return best;
}

std::vector<perf::ModelEvent> Definitions::find(const std::string& name) {
  std::vector<perf::ModelEvent> found;
  if (const auto known = tables().events.find(name); known != tables().events.end()) {
    for (const EventDefinition& definition : known->second) found.push_back(definition.event);
  } else if (const auto terms = libpfm_terms(name)) {
    found.push_back({"cpu", *terms});
  } else if (tables().is_another_cpus_event(name)) {
    found.push_back(
        {.unsupported = std::string{pmus_.cores().empty() ? perf::kNoCorePmu : perf::kNoSuchEvent}});
  }
  return found;
}

std::vector<std::string> Definitions::names() {
  std::vector<std::string> names = libpfm_names();
  for (const auto& known : tables().events) names.push_back(known.first);
  return names;
}

std::vector<perf::EventGroup> Definitions::parse_events(std::string_view text) {
  return perf::parse_events(text, this, pmus_);
}

std::vector<const EventDefinition*> Definitions::events() {
  std::vector<const EventDefinition*> events;
  for (const auto& known : tables().events) {
    for (const EventDefinition& definition : known.second) events.push_back(&definition);
  }
  return events;
}

std::vector<const Metric*> Definitions::metrics() {
  std::vector<const Metric*> metrics;
  for (const Metric& metric : tables().metrics) {
    if (!metric.replaced) metrics.push_back(&metric);
  }
  return metrics;
}

std::vector<const Metric*> Definitions::select(std::string_view list) {
  const std::vector<const Metric*> all = metrics();
  std::vector<const Metric*> chosen;
  for (const std::string_view item : split(list, ',')) {
    const std::string_view name = trim(item);
    if (name.empty()) continue;
    const std::string lower = lower_case(name);
    const bool has_exact =
        std::any_of(all.begin(), all.end(), [&](const Metric* metric) { return metric->name == name; });
    bool found = false;
    std::vector<std::string_view> known;
    for (const Metric* metric : all) {
      bool wanted = has_exact ? metric->name == name : lower_case(metric->name) == lower;
      known.push_back(metric->name);
      for (const std::string& group : metric->groups) {
        wanted |= has_exact ? group == name : lower_case(group) == lower;
        known.push_back(group);
      }
      if (wanted && std::find(chosen.begin(), chosen.end(), metric) == chosen.end()) chosen.push_back(metric);
      found |= wanted;
    }
    if (!found) {
      throw UsageError(formatted("unknown metric or metric group '{}'\n{}", name,
                                 suggestion(name, known, "see: scorch list metricgroup")));
    }
  }
  if (chosen.empty()) throw UsageError("the list of metrics is empty\nsee: scorch list metricgroup");
  return chosen;
}

}  // namespace scorch::metrics
