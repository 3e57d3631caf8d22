#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <utility>

#include "scorch/base/text.h"
#include "scorch/metrics/stat_table.h"

namespace scorch::metrics {
namespace {

using Format = StatStyle::Format;

constexpr size_t kNameWidth = 32;
constexpr int kJsonDecimals = 6;

std::string_view absence(const StatRow& row) { return row.supported ? "<not counted>" : "<not supported>"; }
std::string_view absence(const Remark& remark) {
  return remark.problem.starts_with("lacks") ? "<not supported>" : "<not counted>";
}

std::string label_of(const Remark& remark) {
  return remark.problem.empty() ? remark.label : formatted("{} ({})", remark.label, remark.problem);
}

std::string json_string(std::string_view text) {
  const std::string valid = valid_utf8(text);
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>{buffer}.String(valid.data(),
                                                            static_cast<rapidjson::SizeType>(valid.size()));
  return buffer.GetString();
}

// Under --metric-only without -M, the derived columns are the metrics. Rates need their event's name.
std::vector<Remark> metrics_of(const StatTable& table) {
  std::vector<Remark> metrics = table.metrics;
  if (!metrics.empty()) return metrics;
  for (const StatRow& row : table.rows) {
    for (const Remark& remark : row.remarks) {
      if (remark.label.ends_with("/sec")) continue;
      metrics.push_back(remark);
      if (remark.percent) metrics.back().label = formatted("% {} {}", row.name, remark.label);
    }
  }
  return metrics;
}

}  // namespace

std::string StatPrinter::number(double value, int decimals) const {
  std::string text = formatted("{:.{}f}", value, decimals);
  if (style_.format != Format::Text || !style_.grouped_digits) return text;
  const size_t first_digit = text.starts_with('-') ? 1 : 0;
  for (size_t at = std::min(text.find('.'), text.size()); at > first_digit + 3; at -= 3)
    text.insert(at - 3, ",");
  return text;
}

std::string StatPrinter::cell(std::string_view text) const {
  const std::string plain = printable(text);
  if (plain.find(style_.separator) == plain.npos && plain.find('"') == plain.npos) return plain;
  std::string quoted = "\"";
  for (const char c : plain) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

void StatPrinter::print_text(const StatRow& row, bool repeated, const std::string& prefix,
                             size_t name_width) {
  const auto remark_text = [&](const Remark& remark) {
    if (!remark.value) return formatted("# {} {}", absence(remark), printable(label_of(remark)));
    const std::string value = number(*remark.value, remark.decimals) + (remark.percent ? "%" : "");
    return formatted("# {:>8} {}", value, printable(remark.label));
  };
  std::string line = formatted(
      "{}{:>18} {:<4} {:<{}} {:<34}", prefix,
      row.value ? number(*row.value, row.fractional ? 2 : 0) : std::string{absence(row)}, printable(row.unit),
      printable(row.name), name_width, row.remarks.empty() ? "" : remark_text(row.remarks[0]));
  if (repeated && row.value) line += formatted("  ( +-{:6.2f}% )", 100 * row.spread);
  if (row.running_share < 1) line += formatted("  ({:.2f}%)", 100 * row.running_share);
  out_.print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  for (size_t i = 1; i < row.remarks.size(); ++i)
    out_.print("{}{:{}}{}\n", prefix, "", name_width + 25, remark_text(row.remarks[i]));
}

void StatPrinter::print_separated(const StatRow& row, bool repeated, const std::string& prefix) {
  std::vector<std::string> cells{
      row.value ? number(*row.value, row.fractional ? 2 : 0) : std::string{absence(row)}, row.unit, row.name};
  if (repeated) cells.push_back(formatted("{:.2f}%", 100 * row.spread));
  cells.push_back(formatted("{}", row.running_ns));
  cells.push_back(formatted("{:.2f}", 100 * row.running_share));
  for (const Remark& remark : row.remarks.empty() ? std::vector<Remark>(1) : row.remarks) {
    out_.write(prefix);
    for (std::string& text : cells) out_.print("{}{}", cell(std::exchange(text, "")), style_.separator);
    out_.print("{}{}{}\n", remark.value ? number(*remark.value, remark.decimals) : "", style_.separator,
               cell(label_of(remark)));
  }
}

void StatPrinter::print_json(const StatRow& row, bool repeated, const std::string& prefix) {
  std::string count = formatted(R"("counter-value" : "{}", "unit" : {}, "event" : {}, )",
                                row.value ? number(*row.value, kJsonDecimals) : std::string{absence(row)},
                                json_string(row.unit), json_string(row.name));
  if (repeated) count += formatted(R"("variance" : {:.2f}, )", 100 * row.spread);
  count += formatted(R"("event-runtime" : {}, "pcnt-running" : {:.2f}, )", row.running_ns,
                     100 * row.running_share);
  // perf writes 0 with an empty unit for a row that has no metric.
  for (const Remark& remark : row.remarks.empty() ? std::vector<Remark>{{.value = 0.0}} : row.remarks) {
    out_.print(R"({{{}{}"metric-value" : {}, "metric-unit" : {}}})"
               "\n",
               prefix, std::exchange(count, ""),
               remark.value ? number(*remark.value, std::max(remark.decimals, kJsonDecimals)) : "null",
               json_string(label_of(remark)));
  }
}

void StatPrinter::print_metrics(const std::vector<Remark>& metrics, const std::string& prefix) {
  std::string heading, values;
  for (const Remark& metric : metrics) {
    const std::string value =
        metric.value ? number(*metric.value, metric.decimals) : std::string{absence(metric)};
    const bool first = &metric == metrics.data();
    if (style_.format == Format::Json) {
      values += formatted(R"({}{} : "{}")", first ? "" : ", ", json_string(metric.label), value);
    } else if (style_.format == Format::Separated) {
      heading += (first ? "" : style_.separator) + cell(metric.label);
      values += (first ? "" : style_.separator) + cell(value);
    } else {
      const size_t width = std::max<size_t>(metric.label.size(), 18);
      heading += formatted("  {:>{}}", printable(metric.label), width);
      values += formatted("  {:>{}}", value, width);
    }
  }
  if (style_.format == Format::Json) return out_.print("{{{}{}}}\n", prefix, values);
  if (!std::exchange(printed_heading_, true)) {
    const std::string time = style_.format == Format::Text ? "#           time" : "time" + style_.separator;
    out_.print("{}{}\n", prefix.empty() ? "" : time, heading);
  }
  out_.print("{}{}\n", prefix, values);
}

void StatPrinter::print_body(const StatTable& table, std::optional<double> time) {
  std::string prefix;
  if (time) {
    prefix = style_.format == Format::Json
                 ? formatted(R"("interval" : {:.9f}, )", *time)
                 : formatted("{:16.9f}{}", *time, style_.format == Format::Text ? " " : style_.separator);
  }
  const std::vector<Remark> metrics = style_.metric_only ? metrics_of(table) : std::vector<Remark>{};
  if (!metrics.empty()) return print_metrics(metrics, prefix);
  if (time && style_.format == Format::Text && !std::exchange(printed_heading_, true))
    out_.write("#           time             counts unit events\n");
  size_t name_width = kNameWidth;
  for (const StatRow& row : table.rows) name_width = std::clamp(row.name.size(), name_width, 2 * kNameWidth);
  for (const StatRow& row : table.rows) {
    switch (style_.format) {
      case Format::Text:
        print_text(row, table.runs > 1, prefix, name_width);
        break;
      case Format::Separated:
        print_separated(row, table.runs > 1, prefix);
        break;
      case Format::Json:
        print_json(row, table.runs > 1, prefix);
        break;
    }
  }
}

void StatPrinter::print_times(const StatTable& table) {
  if (table.runs > 1) {
    out_.print("\n{:18.6f} +- {:.6f} seconds time elapsed  ( +-{:6.2f}% )\n", table.elapsed_seconds,
               table.elapsed_seconds * table.elapsed_spread, 100 * table.elapsed_spread);
  } else {
    out_.print("\n{:18.9f} seconds time elapsed\n", table.elapsed_seconds);
  }
  if (table.usage) {
    out_.print("\n{:18.9f} seconds user\n{:18.9f} seconds sys\n",
               static_cast<double>(table.usage->user_ns) / 1e9,
               static_cast<double>(table.usage->system_ns) / 1e9);
    if (const uint64_t kib = table.usage->peak_rss_bytes >> 10; kib > 0)
      out_.print("{:>18} KiB peak RSS\n", number(static_cast<double>(kib), 0));
  }
  out_.put('\n');
}

void StatPrinter::print_interval(const StatTable& table) {
  print_body(table, table.elapsed_seconds);
  out_.flush();
}

void StatPrinter::print_summary(const StatTable& table, std::string_view subject) {
  const bool is_text = style_.format == Format::Text;
  if (is_text) {
    out_.print("\n Performance counter stats for {}{}:\n\n", printable(subject),
               table.runs > 1 ? formatted(" ({} runs)", table.runs) : "");
  }
  print_body(table, std::nullopt);
  if (is_text) print_times(table);
}

}  // namespace scorch::metrics
