#include "scorch/views/report.h"

#include <algorithm>

#include "hot_rows_table.h"
#include "report_content.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

void write_run(const Profile& profile, const Quality& quality, Output& out) {
  if (!profile.totals.empty()) out.print("totals:   {}\n", totals_line(profile.totals));
  out.print("quality:  {}\n", quality_line(quality));
}

void write_header(const Selection& selection, const Quality& quality, const Screen& screen, Output& out) {
  const Profile& profile = selection.profile;
  const Event& event = profile.events[selection.event];
  if (!profile.info.command.empty()) {
    out.print("command:  {}\n",
              fit_text(profile.info.command, screen.columns - std::min<size_t>(screen.columns, 10)));
  }
  std::string weight = event_weight_text(event, selection.kept.weight);
  if (const uint64_t all = selection.unfiltered[selection.event].weight; all != selection.kept.weight) {
    weight += formatted(" (the filters keep {} of {})", share_text(share_of(selection.kept.weight, all)),
                        weight_text(event, all));
  }
  out.print("event:    {}\n", weight);
  write_run(profile, quality, out);
  out.put('\n');
}

TextTable tree_table(const Selection& selection, const CallTree& tree, bool inverted, const Screen& screen) {
  const Profile& profile = selection.profile;
  const Event& event = profile.events[selection.event];
  // Past this depth the indentation starts again after the depth as a number, or deep trees would be all
  // margin.
  const size_t levels = screen.is_terminal() ? std::max<size_t>(screen.columns / 8, 4) : 64;
  TextTable table({{"total%"}, {"total"}, {"self%"}, {"self"}},
                  inverted ? "function, then its callers" : "function, then what it calls");
  for (const CallNode& node : tree) {
    const size_t level = node.depth - 1;
    const bool has_self = !inverted && node.self > 0;
    const double self_share = share_of(node.self, selection.kept.weight);
    const double total_share = share_of(node.total, selection.kept.weight);
    table.add(
        {.cells = {share_text(total_share), weight_cell(event, node.total),
                   has_self ? share_text(self_share) : "", has_self ? weight_cell(event, node.self) : ""},
         .name = std::string(profile.strings[node.name]),
         .style = heat(inverted ? (level == 0 ? total_share : 0) : self_share),
         .prefix = (level < levels ? "" : formatted("[+{}] ", level - level % levels)) +
                   std::string(level % levels * 2, ' ')});
  }
  return table;
}

TextTable neighbours_table(const Selection& selection, const Neighbours& neighbours) {
  const Profile& profile = selection.profile;
  TextTable table({{"total%"}, {"total"}, {"of it"}, {"module", true}}, "function");
  const auto add = [&](const HotRow& row) {
    const uint64_t weight = row.total;
    const double of_function = share_of(weight, neighbours.function.total);
    table.add({.cells = {share_text(share_of(weight, selection.kept.weight)),
                         weight_cell(profile.events[selection.event], weight), share_text(of_function),
                         module_cell(profile, row)},
               .name = row.name,
               .style = heat(of_function)});
  };
  add(neighbours.function);
  add({.name = "(self)", .total = neighbours.function.self});
  for (const auto& [title, rows] :
       {std::pair("callers", &neighbours.callers), std::pair("callees", &neighbours.callees)}) {
    table.add_heading("");
    table.add_heading(formatted("{}:{}", title, rows->empty() ? " none" : ""));
    for (const HotRow& row : *rows) add(row);
  }
  return table;
}

void write_problems(const Profile& profile, const std::vector<ModuleProblem>& problems, const Screen& screen,
                    Output& out) {
  constexpr size_t kMostListed = 10;
  if (problems.empty()) return;
  out.print("\n{}\n", screen.paint("Cut stacks and missing names:", Style::Bold));
  constexpr double kLeastShare = 0.001;
  const auto minor = std::find_if(problems.begin() + 1, problems.end(), [&](const ModuleProblem& problem) {
    return problem.cut_stacks + problem.unnamed_frames < kLeastShare;
  });
  const size_t listed = std::min(static_cast<size_t>(minor - problems.begin()), kMostListed);
  for (size_t i = 0; i < listed; ++i) {
    const ModuleProblem& problem = problems[i];
    const std::string_view path = profile.strings[profile.modules[problem.module].path];
    std::string harm;
    if (problem.cut_stacks > 0)
      harm = formatted("{} of stacks cut ({})", share_text(problem.cut_stacks), describe(problem.reason));
    if (problem.unnamed_frames > 0) {
      harm +=
          formatted("{}{} of frames unnamed", harm.empty() ? "" : ", ", share_text(problem.unnamed_frames));
    }
    out.print("  {}: {}\n", path.empty() ? "no known module" : printable(path), harm);
    if (i + 1 == listed || problems[i + 1].remedy != problem.remedy)
      write_note(problem.remedy, "    remedy: ", "            ", out);
  }
  if (problems.size() > listed)
    out.print("  and {} more with smaller shares, which --json lists\n", problems.size() - listed);
}

}  // namespace

std::string event_weight_text(const Event& event, uint64_t weight) {
  return weight_text(event, weight) + (event.name == unit_name(event) ? "" : " of " + printable(event.name));
}

void write_report(const Selection& selection, const ReportOptions& options, const Screen& screen,
                  Output& out) {
  const Profile& profile = selection.profile;
  const ReportContent content = gather_report(selection, options, /*always_rows=*/false);
  write_header(selection, content.quality, screen, out);
  if (selection.kept.weight == 0) {
    out.write("The profile has no samples.\n");
  } else if (content.neighbours) {
    neighbours_table(selection, *content.neighbours).write(screen, out);
  } else if (options.tree) {
    tree_table(selection, content.tree, options.inverted, screen).write(screen, out);
  } else {
    hot_rows_table(profile, profile.events[selection.event], selection.kept.weight, options.by, content.rows)
        .write(screen, out);
  }
  if (content.left_out > 0) {
    out.print("({} more: see --limit and --min-percent)\n", grouped_digits(content.left_out));
  } else if (options.tree && options.min_share > 0 && selection.kept.weight > 0) {
    out.print("(paths under {:g}% are not shown: see --min-percent)\n", options.min_share * 100);
  }
  write_problems(profile, content.problems, screen, out);
  if (!profile.info.notes.empty()) out.print("\n{}\n", screen.paint("Notes on the recording:", Style::Bold));
  for (const std::string& note : profile.info.notes) write_note(note, "  ", "    ", out);
}

void write_summary(const Profile& profile, const Screen& screen, Output& out) {
  constexpr size_t kRows = 5;
  const auto sums = sum_events(profile);
  const EventId event = first_event_with_samples(sums);
  write_run(profile, measure_quality(profile, event), out);
  if (sums.empty() || sums[event].samples == 0) return;
  std::vector<HotRow> rows = hot_rows(profile, event, Grouping::Function);
  std::erase_if(rows, [](const HotRow& row) { return row.self == 0; });
  rows.resize(std::min(rows.size(), kRows));
  if (sums.size() > 1 || profile.events[event].unit != Unit::Nanoseconds)
    out.print("event:    {}\n", printable(profile.events[event].name));
  hot_rows_table(profile, profile.events[event], sums[event].weight, Grouping::Function, rows)
      .write(screen, out);
}

}  // namespace scorch
