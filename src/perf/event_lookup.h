#pragma once

#include <optional>

#include "scorch/perf/event.h"
#include "scorch/perf/generic_events.h"
#include "scorch/perf/pmus.h"

namespace scorch::perf {

// Turns the name of one event, without its modifiers, into encodings. Throws UsageError.
class EventLookup {
 public:
  EventLookup(Pmus& pmus, ModelEvents* model) : pmus_(pmus), model_(model) {}

  std::optional<Event> named(std::string_view name);
  // "owner/terms/", where the owner is a PMU, or an event that the terms adjust.
  Event with_terms(std::string_view owner, std::string_view terms);
  // Several when the name has wildcards.
  std::vector<Event> tracepoints(std::string_view subsystem, std::string_view name);
  [[noreturn]] void reject(std::string_view name);

 private:
  Event generic(const GenericEvent& generic);
  std::optional<Event> from_model(const std::string& name);
  void add_encoding(Event& event, const Pmu& pmu, std::string_view terms);
  bool apply_event_term(Event& event, Encoding& encoding, const Pmu& pmu, const std::string& name);
  std::string missing_pmu(std::string_view name);
  Event finished(Event event);

  Pmus& pmus_;
  ModelEvents* model_;
};

}  // namespace scorch::perf
