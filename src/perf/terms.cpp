#include "terms.h"

#include "scorch/base/error.h"
#include "scorch/base/numbers.h"
#include "scorch/base/text.h"
#include "scorch/perf/targets.h"

namespace scorch::perf {
namespace {

uint64_t term_number(const Term& term) {
  if (!term.value) return 1;
  const auto number = parse_decimal_or_hex(*term.value);
  if (!number) throw UsageError(formatted("the term {} takes a number, not '{}'", term.name, *term.value));
  return *number;
}

__u64* config_field(perf_event_attr& attr, std::string_view name) {
  if (name == "config") return &attr.config;
  if (name == "config1") return &attr.config1;
  return name == "config2" ? &attr.config2 : nullptr;
}

// A format such as "config1:1,6-10,44" gives the bits that take the value, from its lowest up.
void apply_format(perf_event_attr& attr, std::string_view format, const Term& term) {
  const size_t colon = format.find(':');
  __u64* field = colon == format.npos ? nullptr : config_field(attr, format.substr(0, colon));
  const std::vector<int> bits = field ? parse_cpu_list(format.substr(colon + 1)) : std::vector<int>{};
  if (bits.empty() || bits.back() > 63)
    throw UsageError(formatted("the term {} goes in '{}', which scorch cannot set", term.name, format));
  uint64_t rest = term_number(term);
  for (const int bit : bits) {
    *field = (*field & ~(uint64_t{1} << bit)) | (rest & 1) << bit;
    rest >>= 1;
  }
  if (rest != 0)
    throw UsageError(formatted("{}={} does not fit in {} bits", term.name, *term.value, bits.size()));
}

}  // namespace

std::vector<Term> split_terms(std::string_view text) {
  std::vector<Term> terms;
  for (const std::string_view item : split(text, ',')) {
    if (trim(item).empty()) continue;
    const size_t equals = item.find('=');
    terms.push_back({lower_case(trim(item.substr(0, equals)))});
    if (equals != item.npos) terms.back().value = trim(item.substr(equals + 1));
  }
  return terms;
}

std::optional<uint64_t> raw_config(std::string_view name) {
  if (!name.starts_with('r')) return std::nullopt;
  return parse_integer<uint64_t>(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
}

bool apply_term(Event& event, perf_event_attr& attr, const Pmu* pmu, const Term& term) {
  if (__u64* field = config_field(attr, term.name)) {
    *field = term_number(term);
  } else if (term.name == "period" || term.name == "freq") {
    attr.freq = term.name == "freq";
    attr.sample_period = term_number(term);
  } else if (term.name == "name" && term.value) {
    event.name = *term.value;
    std::erase(event.name, '\'');
  } else if (const auto format = pmu ? pmu->read("format", term.name) : std::nullopt) {
    apply_format(attr, *format, term);
  } else {
    return false;
  }
  return true;
}

}  // namespace scorch::perf
