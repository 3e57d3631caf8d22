#include "event_lookup.h"

#include <algorithm>
#include <utility>

#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/folder.h"
#include "scorch/base/numbers.h"
#include "scorch/base/suggestion.h"
#include "terms.h"

namespace scorch::perf {
namespace {

Encoding encoding_of(uint32_t type, uint64_t config, const Pmu* pmu = nullptr) {
  Encoding encoding;
  encoding.attr.size = sizeof encoding.attr;
  encoding.attr.type = type;
  encoding.attr.config = config;
  if (pmu) {
    encoding.pmu = pmu->name;
    encoding.cpus = pmu->cpus;
    encoding.cpu_wide_only = pmu->cpu_wide_only;
  }
  return encoding;
}

// A generic event on one kind of core of a hybrid CPU.
Encoding hybrid_encoding(const GenericEvent& event, const Pmu& pmu) {
  // Arm's driver takes a PMU's type in the config only from Linux 6.6, but these two are architectural.
  constexpr uint64_t kArmCycles = 0x11, kArmInstructions = 0x08;
  if (pmu.name.starts_with("armv") && event.type == PERF_TYPE_HARDWARE &&
      event.config <= PERF_COUNT_HW_INSTRUCTIONS)
    return encoding_of(pmu.type, event.config == PERF_COUNT_HW_CPU_CYCLES ? kArmCycles : kArmInstructions,
                       &pmu);
  return encoding_of(event.type, event.config | uint64_t{pmu.type} << 32, &pmu);
}

// Arm's driver opens any number, and one that the core lacks counts a false 0. But for the architecture's
// common events, sysfs lists just those that the core has.
bool arm_core_lacks(const Pmu& pmu, uint64_t config) {
  constexpr uint64_t kCommonEvents = 0x40;
  if (!pmu.name.starts_with("armv") || config >= kCommonEvents) return false;
  const std::vector<std::string> names = pmu.event_names();
  return std::none_of(names.begin(), names.end(), [&](const std::string& name) {
    const std::string terms = pmu.read("events", name).value_or("");
    return parse_integer<uint64_t>(terms.substr(terms.find('x') + 1), 16) == config;  // "event=0x0017"
  });
}

[[noreturn]] void reject_term(const Pmu& pmu, const std::string& name) {
  std::vector<std::string> known = pmu.event_names();
  for (std::string& term : folder_entries(pmu.folder + "/format")) known.push_back(std::move(term));
  throw UsageError(formatted("the PMU {} has no event or term '{}'\n{}", pmu.name, name,
                             suggestion(name, known, "see: scorch list pmu")));
}

}  // namespace

Event EventLookup::finished(Event event) {
  const auto on_core = [&](const Pmu& pmu) {
    return std::any_of(event.encodings.begin(), event.encodings.end(),
                       [&](const Encoding& encoding) { return encoding.pmu == pmu.name; });
  };
  const std::vector<Pmu>& cores = pmus_.cores();
  event.some_cores_only =
      std::any_of(cores.begin(), cores.end(), on_core) && !std::all_of(cores.begin(), cores.end(), on_core);
  if (!event.encodings.empty()) event.unsupported.clear();
  return event;
}

std::string EventLookup::missing_pmu(std::string_view name) {
  const std::string lower = lower_case(name);
  const bool is_core = lower.starts_with("cpu") || lower.starts_with("armv") || lower == "default_core";
  if (is_core && pmus_.cores().empty()) return std::string{kNoCorePmu};
  return formatted("this machine has no PMU named {}", name);
}

Event EventLookup::generic(const GenericEvent& generic) {
  Event event;
  if (generic.type == PERF_TYPE_SOFTWARE || pmus_.cores().size() < 2) {
    event.encodings.push_back(encoding_of(generic.type, generic.config));
    return event;
  }
  for (const Pmu& pmu : pmus_.cores()) {
    event.encodings.push_back(generic.type == PERF_TYPE_RAW ? encoding_of(pmu.type, generic.config, &pmu)
                                                            : hybrid_encoding(generic, pmu));
  }
  return event;
}

// A term without a value may be the name of an event, which stands for further terms.
bool EventLookup::apply_event_term(Event& event, Encoding& encoding, const Pmu& pmu,
                                   const std::string& name) {
  const auto apply_all = [&](std::string_view terms) {
    for (const Term& term : split_terms(terms)) {
      // sysfs marks with ? a term that the user supplies.
      if (term.value != "?" && !apply_term(event, encoding.attr, &pmu, term)) reject_term(pmu, term.name);
    }
    return true;
  };
  if (const auto terms = pmu.read("events", name)) {
    event.scale = parse_real(pmu.read("events", name + ".scale").value_or("")).value_or(event.scale);
    event.unit = pmu.read("events", name + ".unit").value_or("");
    return apply_all(*terms);
  }
  if (pmu.read("format", name)) return false;
  if (const auto config = raw_config(name)) {
    encoding.attr.config = *config;
    return true;
  }
  if (const auto generic = find_generic_event(name);
      generic && pmu.is_core && generic->type != PERF_TYPE_SOFTWARE) {
    encoding = pmus_.cores().size() > 1 ? hybrid_encoding(*generic, pmu)
                                        : encoding_of(generic->type, generic->config, &pmu);
    return true;
  }
  for (const ModelEvent& known : model_ ? model_->find(name) : std::vector<ModelEvent>{}) {
    if (!known.unsupported.empty() || !pmu.answers_to(known.pmu)) continue;
    event.scale = known.scale;
    event.unit = known.unit;
    return apply_all(known.terms);
  }
  return false;
}

void EventLookup::add_encoding(Event& event, const Pmu& pmu, std::string_view terms) {
  Encoding encoding = encoding_of(pmu.type, 0, &pmu);
  std::vector<Term> rest;
  for (Term& term : split_terms(terms)) {
    if (term.value || !apply_event_term(event, encoding, pmu, term.name)) rest.push_back(std::move(term));
  }
  for (const Term& term : rest) {
    if (!apply_term(event, encoding.attr, &pmu, term)) reject_term(pmu, term.name);
  }
  event.encodings.push_back(std::move(encoding));
}

std::optional<Event> EventLookup::from_model(const std::string& name) {
  if (!model_) return std::nullopt;
  std::optional<Event> event;
  for (const ModelEvent& known : model_->find(name)) {
    if (!event) event = Event{.scale = known.scale, .unit = known.unit};
    event->unsupported = known.unsupported.empty() ? missing_pmu(known.pmu) : known.unsupported;
    for (const Pmu& pmu : pmus_.all()) {
      if (!known.unsupported.empty() || !pmu.answers_to(known.pmu)) continue;
      add_encoding(*event, pmu, known.terms);
      if (arm_core_lacks(pmu, event->encodings.back().attr.config)) {
        event->encodings.pop_back();
        event->unsupported = kNoSuchEvent;
      }
    }
  }
  return event;
}

std::optional<Event> EventLookup::named(std::string_view name) {
  const std::string lower = lower_case(name);
  if (const auto known = find_generic_event(lower)) return generic(*known);
  if (const auto config = raw_config(lower)) return generic({.type = PERF_TYPE_RAW, .config = *config});
  for (const auto& [tool_name, tool] : kToolEvents) {
    if (lower == tool_name) return Event{.tool = tool, .unit = "ns"};
  }
  Event event;
  for (const Pmu& pmu : pmus_.all()) {
    if (pmu.read("events", lower)) add_encoding(event, pmu, lower);
  }
  if (!event.encodings.empty()) return finished(std::move(event));
  if (auto known = from_model(lower)) return finished(std::move(*known));
  return std::nullopt;
}

Event EventLookup::with_terms(std::string_view owner, std::string_view terms) {
  Event event;
  for (const Pmu& pmu : pmus_.all()) {
    if (pmu.answers_to(owner)) add_encoding(event, pmu, terms);
  }
  if (!event.encodings.empty()) return finished(std::move(event));

  std::optional<Event> adjusted = named(owner);
  if (!adjusted) return {.unsupported = missing_pmu(owner)};
  for (Encoding& encoding : adjusted->encodings) {
    const auto pmu = std::find_if(pmus_.all().begin(), pmus_.all().end(),
                                  [&](const Pmu& each) { return each.name == encoding.pmu; });
    for (const Term& term : split_terms(terms)) {
      if (!apply_term(*adjusted, encoding.attr, pmu == pmus_.all().end() ? nullptr : &*pmu, term))
        throw UsageError(
            formatted("{} does not take the term '{}'\nit takes name, period and freq", owner, term.name));
    }
  }
  return std::move(*adjusted);
}

std::vector<Event> EventLookup::tracepoints(std::string_view subsystem, std::string_view name) {
  const std::string typed = formatted("{}:{}", subsystem, name);
  const std::string folder = pmus_.tracepoint_folder();
  if (folder.empty()) return {{.name = typed, .unsupported = std::string{kNoTracefs}}};
  std::vector<Event> events;
  for (const std::string& found : pmus_.tracepoints(std::string{subsystem}, std::string{name})) {
    std::string path = found;
    path[path.find(':')] = '/';
    Event& event = events.emplace_back(Event{.name = found});
    const std::string id_text = read_file(formatted("{}/{}/id", folder, path)).value_or("");
    if (const auto id = parse_integer<uint64_t>(trim(id_text))) {
      event.encodings.push_back(encoding_of(PERF_TYPE_TRACEPOINT, *id));
    } else {
      event.unsupported = kNoTracefs;
    }
  }
  if (events.empty()) {
    throw UsageError(formatted("unknown tracepoint '{}'\n{}", typed,
                               suggestion(typed, pmus_.tracepoints(), "see: scorch list tracepoint")));
  }
  return events;
}

void EventLookup::reject(std::string_view name) {
  std::vector<std::string> known = model_ ? model_->names() : std::vector<std::string>{};
  for (const GenericEvent& event : generic_events()) {
    known.push_back(event.name);
    if (!event.alias.empty()) known.push_back(event.alias);
  }
  for (const auto& tool : kToolEvents) known.emplace_back(tool.first);
  for (const Pmu& pmu : pmus_.all()) {
    for (std::string& event : pmu.event_names()) known.push_back(std::move(event));
  }
  throw UsageError(formatted("unknown event '{}'\n{}", name, suggestion(name, known, "see: scorch list")));
}

}  // namespace scorch::perf
