#pragma once

#include <optional>

#include "scorch/perf/event.h"
#include "scorch/perf/pmus.h"

namespace scorch::perf {

// One item between the slashes of "cpu/event=0x3c,inv/".
struct Term {
  std::string name;  // in lower case
  std::optional<std::string_view> value;
};

std::vector<Term> split_terms(std::string_view text);

// "r1a8" and "r0x1a8".
std::optional<uint64_t> raw_config(std::string_view name);

// Applies a term that any event takes, or one of the PMU's format; false if it is neither. Throws UsageError.
bool apply_term(Event& event, perf_event_attr& attr, const Pmu* pmu, const Term& term);

}  // namespace scorch::perf
