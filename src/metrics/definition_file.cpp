#include "definition_file.h"

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>

#include <algorithm>
#include <cmath>

#include "scorch/base/error.h"
#include "scorch/base/numbers.h"
#include "scorch/base/text.h"

namespace scorch::metrics {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr Renaming kFieldTerms[] = {{"CounterMask", "cmask"},
                                    {"Invert", "inv"},
                                    {"EdgeDetect", "edge"},
                                    {"AnyThread", "any"},
                                    {"Equal", "eq"},
                                    {"PortMask", "ch_mask"},
                                    {"FCMask", "fc_mask"},
                                    {"EnAllCores", "enallcores"},
                                    {"EnAllSlices", "enallslices"},
                                    {"SliceId", "sliceid"},
                                    {"ThreadMask", "threadmask"},
                                    {"RdWrMask", "rdwrmask"}};
// Files give a fixed counter's event a code that the kernel does not take.
constexpr Renaming kFixedEvents[] = {{"inst_retired.any", "event=0xc0"},
                                     {"cpu_clk_unhalted.thread", "event=0x3c"},
                                     {"cpu_clk_unhalted.core", "event=0x3c"},
                                     {"cpu_clk_unhalted.thread_any", "event=0x3c,any=1"},
                                     {"cpu_clk_unhalted.ref", "event=0,umask=3"}};
constexpr Renaming kUnitPmus[] = {{"cbo", "cbox"},     {"sbo", "sbox"},      {"qpi ll", "qpi"},
                                  {"upi ll", "upi"},   {"imph-u", "arb"},    {"l3pmc", "amd_l3"},
                                  {"dfpmc", "amd_df"}, {"umcpmc", "amd_umc"}};

std::string_view renamed(std::span<const Renaming> table, std::string_view name, std::string_view otherwise) {
  const auto found =
      std::find_if(table.begin(), table.end(), [&](const Renaming& row) { return row.first == name; });
  return found == table.end() ? otherwise : found->second;
}

// The first of a list such as "0xB7, 0xBB"; 0 when the field is absent.
uint64_t field_number(const Entry& entry, std::string_view key) {
  const std::string text = lower_case(trim(entry(key).substr(0, entry(key).find(','))));
  if (text.empty() || text == "null" || text == "na" || text == "tbd") return 0;
  const auto number = parse_decimal_or_hex(text);
  if (!number) fail("{} is '{}', which is not a number", key, entry(key));
  return *number;
}

// "100%" and "9.765625e-4KB".
void read_scale_unit(const Entry& entry, double& scale, std::string& unit) {
  const std::string_view text = entry("ScaleUnit");
  if (text.empty()) return;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), scale);
  if (error != std::errc{} || !std::isfinite(scale))
    fail("ScaleUnit is '{}', which does not start with a multiplier as in 100%", text);
  unit = trim(text.substr(static_cast<size_t>(end - text.data())));
}

std::string_view msr_term(uint64_t index) {
  if (index == 0x3f6) return "ldlat";
  return index == 0x3f7 ? "frontend" : "config1";
}

std::string event_terms(const Entry& entry) {
  std::string terms;
  const auto add = [&](std::string_view term, uint64_t value) {
    if (value != 0) terms += formatted(",{}={:#x}", term, value);
  };
  if (!entry("ConfigCode").empty()) {
    terms = formatted("config={:#x}", field_number(entry, "ConfigCode"));
  } else if (entry("EventCode").empty()) {
    terms = "config=0";
  } else if (lower_case(entry("Counter")) == "fixed" && !entry("Unit").empty()) {
    return "event=0xff";
  } else {
    terms = formatted("event={:#x}", field_number(entry, "EventCode") | field_number(entry, "ExtSel") << 8);
  }
  // Where Intel gives a port mask, UMaskExt repeats its bits.
  const bool has_ports = field_number(entry, "PortMask") != 0 || field_number(entry, "FCMask") != 0;
  add("umask", field_number(entry, "UMask") | (has_ports ? 0 : field_number(entry, "UMaskExt") << 8));
  for (const auto& [field, term] : kFieldTerms) add(term, field_number(entry, field));
  if (const uint64_t msr = field_number(entry, "MSRIndex"); msr != 0)
    add(msr_term(msr), field_number(entry, "MSRValue"));
  if (entry("Filter") == "Filter1") add("config1", field_number(entry, "FILTER_VALUE") << 32);
  if (entry("Filter").find('=') != std::string_view::npos) terms += formatted(",{}", entry("Filter"));
  return terms;
}

std::string description_of(const Entry& entry) {
  return std::string{entry(entry("BriefDescription").empty() ? "PublicDescription" : "BriefDescription")};
}

[[noreturn]] void fail_syntax(std::string_view json, const rapidjson::Document& document) {
  const std::string_view before = json.substr(0, document.GetErrorOffset());
  const size_t line_start = before.rfind('\n') + 1;
  fail("line {}, column {}: not valid JSON: {}", std::count(before.begin(), before.end(), '\n') + 1,
       before.size() - line_start + 1, rapidjson::GetParseError_En(document.GetParseError()));
}

Entry entry_from(const rapidjson::Value& object) {
  Entry entry;
  for (const auto& member : object.GetObject()) {
    if (member.value.IsString())
      entry[member.name.GetString()].assign(member.value.GetString(), member.value.GetStringLength());
  }
  return entry;
}

}  // namespace

std::string_view Entry::operator()(std::string_view key) const {
  const auto found = find(key);
  return found == end() ? std::string_view{} : trim(found->second);
}

std::vector<Entry> parse_entries(std::string_view json) {
  if (json.starts_with("\xff\xfe") || json.starts_with("\xfe\xff")) fail("it is UTF-16\nsave it as UTF-8");
  json = without_byte_order_mark(json);
  rapidjson::Document document;
  document.Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag |
                 rapidjson::kParseCommentsFlag | rapidjson::kParseTrailingCommasFlag>(json.data(),
                                                                                      json.size());
  if (document.HasParseError()) fail_syntax(json, document);

  std::vector<Entry> entries;
  const auto add_all = [&](const rapidjson::Value& list) {
    constexpr size_t kMaxEntries = 100'000;
    if (!list.IsArray()) fail("expected an array of events or metrics");
    if (list.Size() > kMaxEntries) fail("it has more than {} entries", kMaxEntries);
    for (const rapidjson::Value& item : list.GetArray()) {
      if (!item.IsObject()) fail("entry {} is not an object", entries.size() + 1);
      entries.push_back(entry_from(item));
    }
  };
  if (!document.IsObject()) {
    add_all(document);
    return entries;
  }
  for (const char* key : {"Events", "Metrics"}) {
    if (document.HasMember(key)) add_all(document[key]);
  }
  if (document.HasMember("MetricName") || document.HasMember("EventName"))
    entries.push_back(entry_from(document));
  return entries;
}

EventDefinition event_from(const Entry& entry, std::string_view default_pmu) {
  EventDefinition definition{lower_case(entry("EventName")), description_of(entry)};
  const std::string unit = lower_case(entry("Unit").empty() ? default_pmu : entry("Unit"));
  definition.event.pmu = unit.empty() ? "cpu" : renamed(kUnitPmus, unit, unit);
  definition.event.terms = renamed(kFixedEvents, definition.name, "");
  if (definition.event.terms.empty()) {
    if (entry("EventCode").empty() && entry("ConfigCode").empty() && entry("UMask").empty() && unit.empty())
      fail("it has no EventCode");
    definition.event.terms = event_terms(entry);
  }
  read_scale_unit(entry, definition.event.scale, definition.event.unit);
  return definition;
}

Metric metric_from(const Entry& entry, std::string_view default_pmu) {
  if (entry("MetricName").empty()) fail("it has no MetricName");
  if (entry("MetricExpr").empty()) fail("it has no MetricExpr");
  Metric metric{.name = std::string{entry("MetricName")},
                .description = description_of(entry),
                .expression = Expression::parse(entry.at("MetricExpr"))};
  for (const std::string_view group : split(entry("MetricGroup"), ';')) {
    if (!trim(group).empty()) metric.groups.emplace_back(trim(group));
  }
  read_scale_unit(entry, metric.scale, metric.unit);
  metric.pmu = entry("Unit").starts_with("cpu_") ? entry("Unit") : default_pmu;
  // The other constraints are about room, which a weak group finds out for itself.
  metric.ungrouped = entry("MetricConstraint") == "NO_GROUP_EVENTS";
  return metric;
}

}  // namespace scorch::metrics
