#include "wait_tables.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "scorch/analysis/names.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"
#include "text_table.h"

namespace scorch {
namespace {

// A row, a path or a waker with less than this share of what it is part of explains little.
constexpr double kLeastExplained = 0.1;

std::string time_cell(uint64_t nanoseconds) {
  return nanoseconds == 0 ? "" : duration_text(static_cast<double>(nanoseconds));
}

uint64_t total_of(std::span<const WaitRow> rows) {
  return std::accumulate(rows.begin(), rows.end(), uint64_t{0},
                         [](uint64_t sum, const WaitRow& row) { return sum + row.total; });
}

std::string brief_name(std::string_view name) {
  return replace_template_arguments(without_parameters(without_place(name)), 1, "<>");
}

void add_explanations(const Profile& profile, const WaitRow& row, TextTable& table) {
  constexpr size_t kMostLines = 2;
  const auto add = [&](uint64_t part, const std::string& text) {
    if (const double share = share_of(part, row.total); share >= kLeastExplained)
      table.add_heading(formatted("    {:>5} {}", share_text(share), text), Style::Dim);
  };
  for (const WaitPath& path : std::span(row.paths).first(std::min(row.paths.size(), kMostLines))) {
    std::string text;
    for (const StringId caller : path.callers)
      text += (text.empty() ? "from " : " < ") + brief_name(profile.strings[caller]);
    if (!text.empty()) add(path.total, text);
  }
  for (const Waker& waker : std::span(row.wakers).first(std::min(row.wakers.size(), kMostLines)))
    add(waker.total, "ended by " + waker.function);
}

// Returns how many rows were left out.
size_t write_rows(const Profile& profile, std::span<const WaitRow> rows, size_t limit, double min_share,
                  bool explain, const Screen& screen, Output& out) {
  TextTable table({{"share"}, {"total"}, {"count"}, {"longest"}, {"kind"}, {"line", true}}, "function");
  const uint64_t whole = total_of(rows);
  size_t shown = 0;
  for (const WaitRow& row : rows) {
    const double share = share_of(row.total, whole);
    if (shown == limit || share < min_share) break;
    ++shown;
    const std::string line =
        row.line == 0 ? "" : formatted("{}:{}", printable(base_name(profile.strings[row.file])), row.line);
    table.add(
        {.cells = {share_text(share), time_cell(row.total), row.longest == 0 ? "" : grouped_digits(row.count),
                   time_cell(row.longest), std::string(describe(row.kind)), line},
         .name = row.function,
         .style = heat(share)});
    // An address in a stripped program means nothing without its callers.
    if ((explain && share >= kLeastExplained / 2) || row.is_unnamed) add_explanations(profile, row, table);
  }
  table.write(screen, out);
  return rows.size() - shown;
}

// Time without a CPU is spread over all the code that ran, so only this shows its size.
std::string kinds_text(std::span<const WaitRow> rows) {
  std::vector<std::pair<uint64_t, WaitKind>> kinds;
  for (size_t kind = 0; kind < index_of(WaitKind::Count); ++kind)
    kinds.emplace_back(0, static_cast<WaitKind>(kind));
  for (const WaitRow& row : rows) kinds[index_of(row.kind)].first += row.total;
  std::sort(kinds.rbegin(), kinds.rend());
  std::string text;
  for (const auto& [total, kind] : kinds)
    if (total > 0) text += formatted("{}{} {}", text.empty() ? "" : ", ", describe(kind), time_cell(total));
  return text;
}

void write_longest(const Profile& profile, std::span<const SingleWait> waits, const Screen& screen,
                   Output& out) {
  TextTable table({{"at"}, {"for"}, {"kind"}, {"tid"}, {"thread", true}}, "function", TextTable::Last::Text);
  for (const SingleWait& wait : waits) {
    const Thread& thread = profile.threads[wait.thread];
    table.add(
        {.cells = {formatted("{:.3f} s", static_cast<double>(wait.time_ns) / 1e9),
                   time_cell(wait.duration_ns), std::string(describe(wait.kind)),
                   thread.tid < 0 ? "" : std::to_string(thread.tid), printable(profile.strings[thread.name])},
         .name =
             brief_name(wait.function) + (wait.waker.empty() ? "" : ", ended by " + brief_name(wait.waker))});
  }
  out.print("\n{}\n", screen.paint("The longest waits:", Style::Bold));
  table.write(screen, out);
}

std::string idle_text(const Waits& waits) {
  return formatted("{} thread{} only sat idle, for {} in all", grouped_digits(waits.idle_threads),
                   waits.idle_threads == 1 ? "" : "s", time_cell(total_of(waits.of_idle)));
}

}  // namespace

void write_waits(const Profile& profile, const Waits& waits, size_t limit, double min_share,
                 const Screen& screen, Output& out) {
  constexpr size_t kIdleRows = 5;
  if (waits.of_working.empty()) {
    out.write(waits.of_idle.empty() ? "No thread waited.\n" : "No working thread waited.\n");
  } else {
    out.print("{}\n", screen.paint("Waits: " + kinds_text(waits.of_working), Style::Bold));
    const size_t more = write_rows(profile, waits.of_working, limit, min_share, true, screen, out);
    if (more > 0) out.print("({} more: see --limit and --min-percent)\n", grouped_digits(more));
  }
  if (!waits.longest.empty()) write_longest(profile, waits.longest, screen, out);
  if (waits.of_idle.empty()) return;
  out.print("\n{}\n", screen.paint(idle_text(waits) + ":", Style::Bold));
  if (const size_t more =
          write_rows(profile, waits.of_idle, limit == SIZE_MAX ? limit : std::min(limit, kIdleRows),
                     min_share, false, screen, out);
      more > 0)
    out.print("({} more, which --json lists)\n", grouped_digits(more));
}

void write_waits_briefly(const Profile& profile, const Waits& waits, const Screen& screen, Output& out) {
  constexpr size_t kRows = 4, kIdleRows = 2;
  constexpr double kLeastShare = 0.01;
  if (!waits.of_working.empty()) {
    out.print("\n{}\n",
              screen.paint("Waits (see report --waits): " + kinds_text(waits.of_working), Style::Bold));
    write_rows(profile, waits.of_working, kRows, kLeastShare, true, screen, out);
  }
  if (waits.of_idle.empty()) return;
  out.print("\n{}\n", screen.paint(idle_text(waits) + ":", Style::Bold));
  write_rows(profile, waits.of_idle, kIdleRows, kLeastShare, false, screen, out);
}

}  // namespace scorch
