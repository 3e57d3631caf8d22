#pragma once

#include <map>
#include <string>
#include <vector>

#include "scorch/metrics/definitions.h"

namespace scorch::metrics {

// One object of a definitions file, with every value as text.
struct Entry : std::map<std::string, std::string, std::less<>> {
  // Trimmed; empty when it is absent.
  std::string_view operator()(std::string_view key) const;
};

// The objects of a JSON file in Linux's layout (an array) or Intel's (an array under "Events" or "Metrics").
// Throws Error, with the line and column.
std::vector<Entry> parse_entries(std::string_view json);

// Both throw Error. `default_pmu` serves for an entry without a Unit, and may be empty.
EventDefinition event_from(const Entry& entry, std::string_view default_pmu);
Metric metric_from(const Entry& entry, std::string_view default_pmu);

}  // namespace scorch::metrics
