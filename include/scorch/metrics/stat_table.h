#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scorch/base/output.h"
#include "scorch/counters/usage.h"

namespace scorch::metrics {

// A figure shown beside a count: a derived column or a metric.
struct Remark {
  std::string label;  // "insn per cycle"
  std::optional<double> value;
  int decimals = 3;
  bool percent = false;  // "4.20% of all branches"
  std::string problem;   // why there is no value: "lacks cycles"
};

struct StatRow {
  std::string name;
  std::string unit;
  std::optional<double> value;  // the mean of the runs, in `unit`
  bool supported = true;
  bool fractional = false;
  double spread = 0;  // the standard error of the mean, as a share of it
  uint64_t running_ns = 0;
  double running_share = 1;
  std::vector<Remark> remarks;
};

struct StatTable {
  std::vector<StatRow> rows;
  std::vector<Remark> metrics;  // those of -M, in their own order; each is also a remark of a row
  uint64_t runs = 1;
  double elapsed_seconds = 0;  // for an interval, from the start to its end
  double elapsed_spread = 0;
  std::optional<counters::Usage> usage;
};

struct StatStyle {
  enum class Format : uint8_t { Text, Separated, Json };
  Format format = Format::Text;
  std::string separator;
  bool metric_only = false;
  bool grouped_digits = true;
};

// Prints tables with the columns and keys of perf 6.1's stat.
class StatPrinter {
 public:
  StatPrinter(Output& out, StatStyle style) : out_(out), style_(std::move(style)) {}

  void print_interval(const StatTable& table);
  // The subject is what was counted: "'sleep 1'", "process id '42'".
  void print_summary(const StatTable& table, std::string_view subject);

 private:
  void print_body(const StatTable& table, std::optional<double> time);
  void print_text(const StatRow& row, bool repeated, const std::string& prefix, size_t name_width);
  void print_separated(const StatRow& row, bool repeated, const std::string& prefix);
  void print_json(const StatRow& row, bool repeated, const std::string& prefix);
  void print_metrics(const std::vector<Remark>& metrics, const std::string& prefix);
  void print_times(const StatTable& table);
  std::string cell(std::string_view text) const;
  std::string number(double value, int decimals) const;

  Output& out_;
  StatStyle style_;
  bool printed_heading_ = false;
};

}  // namespace scorch::metrics
