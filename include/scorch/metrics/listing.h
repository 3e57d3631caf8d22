#pragma once

#include "scorch/base/output.h"
#include "scorch/metrics/definitions.h"

namespace scorch::metrics {

// Prints what can be counted, and marks what this machine cannot. `what` is a kind (hw, sw, cache,
// tracepoint, pmu, metric or metricgroup), a pattern for names of every kind, or empty for everything.
// Returns whether there was anything to print.
bool print_listing(Output& out, Definitions& definitions, std::string_view what);

}  // namespace scorch::metrics
