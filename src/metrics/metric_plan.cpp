#include "scorch/metrics/metric_plan.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "machine_facts.h"
#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"
#include "scorch/counters/counter_set.h"

namespace scorch::metrics {
namespace {

constexpr uint64_t kIntelSlots = 0x400;

bool has_intel_pseudo_code(const perf::Event& event, uint64_t first, uint64_t last) {
  return std::any_of(event.encodings.begin(), event.encodings.end(), [&](const perf::Encoding& encoding) {
    const uint64_t config = encoding.attr.config;
    return encoding.pmu.starts_with("cpu") && encoding.attr.type != PERF_TYPE_HARDWARE &&
           encoding.attr.type != PERF_TYPE_HW_CACHE && (config & 0xff) == 0 && config >= first &&
           config <= last;
  });
}

// From Ice Lake on, the top-down shares come from one register, which opens only in a group led by slots.
bool needs_slots_leader(const perf::Event& event) { return has_intel_pseudo_code(event, 0x8000, 0x8700); }
bool is_slots(const perf::Event& event) { return has_intel_pseudo_code(event, kIntelSlots, kIntelSlots); }

bool takes_core_counter(const perf::Event& event) {
  if (!event.unsupported.empty() || event.encodings.empty()) return false;
  const perf::Encoding& encoding = event.encodings[0];
  return encoding.attr.type != PERF_TYPE_SOFTWARE && encoding.attr.type != PERF_TYPE_TRACEPOINT &&
         encoding.pmu != "msr";
}

void keep_only_core(perf::Event& event, const std::string& pmu, perf::Pmus& pmus) {
  const auto on_other_core = [&](const perf::Encoding& encoding) {
    return encoding.pmu != pmu &&
           std::any_of(pmus.cores().begin(), pmus.cores().end(),
                       [&](const perf::Pmu& core) { return core.name == encoding.pmu; });
  };
  if (pmus.cores().size() < 2 || std::erase_if(event.encodings, on_other_core) == 0) return;
  event.some_cores_only = true;
  event.name += " [" + pmu + "]";
  if (event.encodings.empty()) event.unsupported = pmu + " has no such event";
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

}  // namespace

std::string MetricPlan::try_opening(const perf::Event& event) {
  perf::EventGroup group{{event}};
  if (needs_slots_leader(event)) {
    for (perf::Encoding& encoding : group.events[0].encodings) encoding.attr.config = kIntelSlots;
  }
  return counters::CounterSet{{group}, {.threads = {::getpid()}}}.counters()[0].event.unsupported;
}

MetricPlan::MetricPlan(Definitions& definitions, const std::vector<const Metric*>& metrics,
                       counters::Target target, Probe probe)
    : definitions_(definitions), target_(std::move(target)), probe_(std::move(probe)) {
  constexpr size_t kMaxInputs = 1'000'000;
  size_t inputs = 0;
  std::vector<Program*> largest_first;
  programs_.resize(metrics.size());
  for (size_t i = 0; i < metrics.size(); ++i) {
    std::map<const Metric*, size_t> done;
    add_step(programs_[i], *metrics[i], metrics[i]->pmu, done);
    mark_needed(programs_[i]);
    largest_first.push_back(&programs_[i]);
    for (const Step& step : programs_[i].steps) inputs += step.inputs.size();
    if (inputs > kMaxInputs) fail("the metrics use more than {} names in all\nchoose fewer", kMaxInputs);
  }
  std::stable_sort(largest_first.begin(), largest_first.end(),
                   [](const Program* a, const Program* b) { return a->events.size() > b->events.size(); });
  for (Program* program : largest_first) place_events(*program);
  for (const std::vector<size_t>& members : members_) {
    groups_.push_back({.weak = true});
    for (const size_t event : members) groups_.back().events.push_back(events_[event]);
  }
}

size_t MetricPlan::event_named(const std::string& name, const std::string& pmu) {
  constexpr size_t kMaxEvents = 4096;
  if (const auto known = event_ids_.find({lower_case(name), pmu}); known != event_ids_.end())
    return known->second;
  if (events_.size() >= kMaxEvents) fail("the metrics use more than {} events\nchoose fewer", kMaxEvents);
  perf::Event event{.name = name};
  try {
    event = perf::parse_event(name, &definitions_, definitions_.pmus());
  } catch (const UsageError& error) {
    event.unsupported = split(error.what(), '\n')[0];
  }
  // An event that no kind of core restricts is shared by the metrics of all.
  const std::string unrestricted = event.name;
  if (!pmu.empty()) keep_only_core(event, pmu, definitions_.pmus());
  if (!pmu.empty() && event.name == unrestricted)
    return event_ids_[{lower_case(name), pmu}] = event_named(name, "");
  if (event.unsupported.empty()) event.unsupported = probe_(event);
  events_.push_back(std::move(event));
  return event_ids_[{lower_case(name), pmu}] = events_.size() - 1;
}

MetricPlan::Input MetricPlan::input_for(const Symbol& symbol, const std::string& pmu) {
  if (symbol.kind == Symbol::Kind::CpuId)
    return {cpu_matches(symbol.text, definitions_.cpu_id()) ? 1.0 : 0.0};
  if (symbol.kind == Symbol::Kind::Literal) {
    if (!literals_.contains(symbol.text))
      literals_[symbol.text] = literal_value(symbol.text, target_, definitions_.pmus());
    return {literals_[symbol.text]};
  }
  const size_t id = event_named(symbol.text, pmu);
  if (symbol.kind == Symbol::Kind::Name) return {.event = id};
  const perf::Event& event = events_[id];
  if (symbol.kind == Symbol::Kind::HasEvent) return {event.unsupported.empty() ? 1.0 : 0.0};
  return {event.unsupported.empty() ? static_cast<double>(std::max<size_t>(event.encodings.size(), 1))
                                    : kUnknown};
}

// Definitions has refused cycles and limited the depth.
size_t MetricPlan::add_step(Program& program, const Metric& metric, const std::string& pmu,
                            std::map<const Metric*, size_t>& done) {
  if (const auto known = done.find(&metric); known != done.end()) return known->second;
  Step step{&metric};
  std::vector<double> constants;
  for (const Symbol& symbol : metric.expression.symbols()) {
    const Metric* used =
        symbol.kind == Symbol::Kind::Name ? definitions_.referred_to(metric, symbol.text) : nullptr;
    if (used) {
      const size_t index = add_step(program, *used, used->pmu.empty() ? pmu : used->pmu, done);
      step.inputs.push_back({program.steps[index].constant, index});
    } else {
      step.inputs.push_back(input_for(symbol, pmu));
    }
    constants.push_back(step.inputs.back().constant);
  }
  if (!metric.foreign) step.constant = metric.expression.evaluate(constants);
  const std::vector<bool> needed = metric.expression.needed(constants);
  for (size_t i = 0; i < needed.size(); ++i) step.inputs[i].needed = needed[i];
  program.steps.push_back(std::move(step));
  return done[&metric] = program.steps.size() - 1;
}

void MetricPlan::mark_needed(Program& program) {
  program.steps.back().needed = true;
  for (auto step = program.steps.rbegin(); step != program.steps.rend(); ++step) {
    for (const Input& input : step->inputs) {
      if (!step->needed || !input.needed) continue;
      if (input.step) program.steps[*input.step].needed = true;
      if (input.event && program.slots.emplace(*input.event, Slot{}).second)
        program.events.push_back(*input.event);
    }
  }
  // A metric is shown beside its first event, so even a constant needs one.
  std::stable_partition(program.events.begin(), program.events.end(),
                        [&](size_t event) { return events_[event].tool == perf::ToolEvent::None; });
  if (program.events.empty())
    program.events.push_back(event_named(std::string(perf::tool_event_name(perf::ToolEvent::Duration)), ""));
}

MetricPlan::Slot MetricPlan::place_topdown(size_t event) {
  const std::vector<perf::Encoding>& encodings = events_[event].encodings;
  const std::string pmu = definitions_.pmus().cores().size() > 1 ? "cpu_core" : "";
  const auto [entry, is_new] = topdown_groups_.try_emplace(encodings.size() > 1 ? "" : pmu, members_.size());
  const bool leads = is_slots(events_[event]);
  if (is_new) members_.push_back({event_named("slots", pmu)});
  std::vector<size_t>& members = members_[entry->second];
  if (leads) return {entry->second, 0};
  const auto found = std::find(members.begin(), members.end(), event);
  const auto member = static_cast<size_t>(found - members.begin());
  if (found == members.end()) members.push_back(event);
  return {entry->second, member};
}

// Finds or makes a group with all the events.
MetricPlan::Slot MetricPlan::place_group(const std::vector<size_t>& events, size_t wanted) {
  const auto position = [](const std::vector<size_t>& members, size_t event) {
    return static_cast<size_t>(std::find(members.begin(), members.end(), event) - members.begin());
  };
  const auto has_all = [&](const std::vector<size_t>& members) {
    return std::all_of(events.begin(), events.end(),
                       [&](size_t event) { return position(members, event) < members.size(); });
  };
  const auto group =
      static_cast<size_t>(std::find_if(members_.begin(), members_.end(), has_all) - members_.begin());
  if (group == members_.size()) members_.push_back(events);
  return {group, position(members_[group], wanted)};
}

void MetricPlan::place_events(Program& program) {
  std::vector<size_t> together;
  for (const size_t event : program.events) {
    if (takes_core_counter(events_[event]) &&
        (needs_slots_leader(events_[event]) || is_slots(events_[event]))) {
      program.slots[event] = place_topdown(event);
    } else if (takes_core_counter(events_[event]) && !program.steps.back().metric->ungrouped) {
      together.push_back(event);
    } else {
      program.slots[event] = place_group({event}, event);
    }
  }
  if (together.empty()) return;
  const size_t group = place_group(together, together[0]).group;
  for (size_t member = 0; member < members_[group].size(); ++member) {
    if (const auto slot = program.slots.find(members_[group][member]); slot != program.slots.end())
      slot->second = {group, member};
  }
}

MetricValue MetricPlan::evaluate(const Program& program, std::span<const std::optional<double>> counts,
                                 const std::vector<size_t>& group_starts) const {
  const auto position = [&](size_t event) {
    const Slot slot = program.slots.at(event);
    return group_starts[slot.group] + slot.member;
  };
  MetricValue result{program.steps.back().metric, position(program.events[0])};
  std::vector<double> results;
  bool foreign = false;
  for (const Step& step : program.steps) {
    std::vector<double> values;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const Input& input = step.inputs[i];
      const bool needed = step.needed && input.needed;
      double value = input.step ? results[*input.step] : input.constant;
      if (input.event && needed) {
        // Formulas take the tool's times in seconds.
        const bool is_tool = events_[*input.event].tool != perf::ToolEvent::None;
        value = counts[position(*input.event)].value_or(kUnknown) / (is_tool ? kNsPerSecond : 1);
      }
      const Symbol& symbol = step.metric->expression.symbols()[i];
      if (needed && !input.step && std::isnan(value))
        add_once(result.lacking, (symbol.kind == Symbol::Kind::Literal ? "#" : "") + symbol.text);
      values.push_back(value);
    }
    foreign |= step.needed && step.metric->foreign;
    results.push_back(step.metric->foreign ? kUnknown : step.metric->expression.evaluate(values));
  }
  if (const double value = results.back() * result.metric->scale; std::isfinite(value)) {
    result.value = value;
    result.lacking.clear();
  } else if (foreign && result.lacking.empty()) {
    result.lacking.emplace_back("a formula for this CPU");
  }
  return result;
}

std::vector<MetricValue> MetricPlan::evaluate(std::span<const std::optional<double>> counts) const {
  std::vector<size_t> group_starts{0};
  for (const std::vector<size_t>& members : members_)
    group_starts.push_back(group_starts.back() + members.size());
  std::vector<MetricValue> values;
  for (const Program& program : programs_) values.push_back(evaluate(program, counts, group_starts));
  return values;
}

std::vector<MetricValue> MetricPlan::preview() const {
  std::vector<std::optional<double>> counts;
  for (const perf::EventGroup& group : groups_) {
    for (const perf::Event& event : group.events)
      counts.push_back(event.unsupported.empty() ? std::optional{1.0} : std::nullopt);
  }
  return evaluate(counts);
}

}  // namespace scorch::metrics
