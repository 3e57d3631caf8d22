#include "scorch/views/diff_report.h"

#include <algorithm>
#include <cmath>

#include "scorch/base/text.h"
#include "scorch/profile/quality.h"
#include "scorch/profile/weight_text.h"
#include "scorch/views/report.h"
#include "text_table.h"

namespace scorch {
namespace {

std::string amount_cell(const Comparison& comparison, double amount) {
  if (comparison.normalized()) return share_text(amount / comparison.total().before);
  if (amount > 0 && amount < 100 && comparison.event().unit == Unit::Samples)
    return formatted("{:.3g}", amount);
  constexpr double kLargestWeight = 1.8446744073709550e19;  // the last double below 2^64
  return weight_cell(comparison.event(), static_cast<uint64_t>(std::min(std::round(amount), kLargestWeight)));
}

std::string growth_cell(const Comparison& comparison, const Change& change) {
  if (change.growth() == 0) return "0";
  return (change.growth() > 0 ? "+" : "-") + amount_cell(comparison, std::abs(change.growth()));
}

std::string percent_cell(double growth, double base) {
  return base == 0 ? "new" : growth == 0 ? "0%" : formatted("{:+.1f}%", growth / base * 100);
}

std::string noise_mark(const Change& change) {
  return change.growth() != 0 && change.within_noise() ? "~" : "";
}

std::string describe_side(const char* side, std::string_view name, const Selection& selection) {
  const size_t runs = selection.profile.info.later_runs_ns.size() + 1;
  return formatted("{} {}, {}{}; {}", side, printable(name), runs > 1 ? formatted("{} runs, ", runs) : "",
                   event_weight_text(selection.profile.events[selection.event], selection.kept.weight),
                   quality_line(measure_quality(selection.profile, selection.event)));
}

}  // namespace

std::string describe_change(const Comparison& comparison, const Change& change) {
  const double base = comparison.total().before;
  return formatted("{} ({}{}; {} the noise of {})", growth_cell(comparison, change),
                   percent_cell(change.growth(), base), base == 0 ? "" : " of the earlier total",
                   change.within_noise() ? "within" : "beyond", amount_cell(comparison, change.noise));
}

std::vector<std::string> describe_comparison(const Comparison& comparison, std::string_view before_name,
                                             std::string_view after_name) {
  const std::string scaling =
      comparison.runs_before() == comparison.runs_after()
          ? ""
          : formatted(", with the later weights scaled by {}/{} for the number of runs",
                      comparison.runs_before(), comparison.runs_after());
  return {describe_side("before:", before_name, comparison.before()),
          describe_side("after: ", after_name, comparison.after()),
          comparison.normalized() ? "change: in shares of each profile's total"
                                  : "change: " + describe_change(comparison, comparison.total()) + scaling};
}

std::string describe_verdict(const Comparison& comparison, const Verdict& verdict) {
  if (!verdict.regressions.empty()) {
    std::string text = formatted("regression above {:g}%", verdict.percent);
    for (const Regression& found : verdict.regressions)
      text += formatted("\n{}: {}", printable(found.name), describe_change(comparison, found.change));
    return text;
  }
  const double base = comparison.total().before;
  const auto size = [&](double growth) {
    return base == 0 ? amount_cell(comparison, growth)
                     : formatted("{:.1f}% of the earlier total", growth / base * 100);
  };
  return formatted(
      "no regression above {:g}%\nthe smallest that could have been seen: {}{} in the hottest function",
      verdict.percent, verdict.least_in_total ? size(*verdict.least_in_total) + " overall, or " : "",
      size(verdict.least_in_function));
}

void write_diff_table(const Comparison& comparison, std::span<const DiffRow> rows, const Screen& screen,
                      Output& out) {
  TextTable table({{"self before"}, {"after"}, {"change"}, {"%"}, {"with calls"}}, "function");
  bool marked = false;
  for (const DiffRow& row : rows) {
    const std::string self_mark = noise_mark(row.self), total_mark = noise_mark(row.total);
    marked = marked || !self_mark.empty() || !total_mark.empty();
    const std::string percent = row.total.after == 0    ? "gone"
                                : row.total.before == 0 ? "new"
                                : row.self.before == 0  ? ""
                                                        : percent_cell(row.self.growth(), row.self.before);
    table.add({.cells = {amount_cell(comparison, row.self.before), amount_cell(comparison, row.self.after),
                         self_mark + growth_cell(comparison, row.self), percent,
                         total_mark + growth_cell(comparison, row.total)},
               .name = row.name,
               .style = row.self.within_noise() ? Style::Dim
                        : row.self.growth() > 0 ? Style::Red
                                                : Style::Blue});
  }
  table.write(screen, out);
  if (marked) out.write("~ marks a change within the noise\n");
}

}  // namespace scorch
