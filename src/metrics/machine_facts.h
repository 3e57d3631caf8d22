#pragma once

#include <string>
#include <string_view>

#include "scorch/counters/target.h"
#include "scorch/perf/pmus.h"

namespace scorch::metrics {

// "GenuineIntel-6-55-4", or the MIDR as "0x00000000410fd0c1". PERF_CPUID overrides it, as it does for perf.
std::string this_cpu_id();

// On x86 the pattern is a regular expression for the whole id, with or without the stepping. On Arm it is a
// MIDR, which also matches later revisions of that core.
bool cpu_matches(const std::string& pattern, const std::string& cpu_id);

// The name is in lower case, without its #.
bool is_literal(std::string_view name);
// kUnknown where the machine does not say.
double literal_value(std::string_view name, const counters::Target& target, perf::Pmus& pmus);

}  // namespace scorch::metrics
