#include "scorch/views/report.h"

#include <algorithm>

#include "hot_rows_table.h"
#include "problem_list.h"
#include "report_content.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"
#include "wait_tables.h"

namespace scorch {
namespace {

std::string time_on_cpu_text(const Selection& selection) {
  const Profile& profile = selection.profile;
  uint64_t on_cpu = 0;
  for (const Sample& sample : profile.samples)
    if (sample.event == selection.event && !is_wait(profile, sample)) on_cpu += sample.weight;
  return formatted(", of which {} on a CPU", weight_text(profile.events[selection.event], on_cpu));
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
  if (event.kind == EventKind::WallTime) weight += time_on_cpu_text(selection);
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
                         module_cell(row)},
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

}  // namespace

void write_run(const Profile& profile, const Quality& quality, Output& out) {
  if (!profile.totals.empty()) out.print("totals:   {}\n", totals_line(profile.totals));
  out.print("quality:  {}\n", quality_line(quality));
}

std::string event_weight_text(const Event& event, uint64_t weight) {
  return weight_text(event, weight) +
         (event.name == unit_name(event) ? "" : " of " + printable(event_title(event)));
}

void write_report(const Selection& selection, const ReportOptions& options, const Screen& screen,
                  Output& out) {
  const Profile& profile = selection.profile;
  const ReportContent content = gather_report(selection, options, /*always_rows=*/false);
  write_header(selection, content.quality, screen, out);
  if (selection.kept.weight == 0) {
    out.write("The profile has no samples.\n");
  } else if (content.waits) {
    write_waits(profile, *content.waits, options.limit, options.min_share, screen, out);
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
  if (!options.waits && profile.events[selection.event].kind == EventKind::WallTime)
    out.write("(--waits shows where threads waited, and for what)\n");
  const std::vector<ModuleProblem> problems = main_problems(content.problems);
  write_problems(profile, problems, screen, out);
  if (const size_t more = content.problems.size() - problems.size(); more > 0)
    out.print("  and {} more with smaller shares, which --json lists\n", more);
  if (!profile.info.notes.empty()) out.print("\n{}\n", screen.paint("Notes on the recording:", Style::Bold));
  for (const std::string& note : profile.info.notes) write_note(note, "  ", "    ", out);
}

}  // namespace scorch
