#include "hot_rows_table.h"

#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

std::string id_cell(int32_t id) { return id < 0 ? "" : std::to_string(id); }

}  // namespace

std::string module_cell(const HotRow& row) {
  const std::string module = printable(row.module_name);
  return row.inlined ? module + " (inlined)" : module;
}

TextTable hot_rows_table(const Profile& profile, const Event& event, uint64_t whole, Grouping by,
                         std::span<const HotRow> rows) {
  const bool by_task = by == Grouping::Thread || by == Grouping::Process;
  TextTable table(
      {{"self%"}, {"self"}, {"total%"}, {"total"}, {"elapsed"}, {"pid"}, {"tid"}, {"module", true}},
      by == Grouping::Line ? "line, function" : kGroupingNames[index_of(by)],
      by_task ? TextTable::Last::Text : TextTable::Last::Name);
  for (const HotRow& row : rows) {
    const bool names_function = by == Grouping::Line && row.file != StringId::Empty;
    table.add(
        {.cells = {share_text(share_of(row.self, whole)), weight_cell(event, row.self),
                   by_task ? "" : share_text(share_of(row.total, whole)),
                   by_task ? "" : weight_cell(event, row.total),
                   row.elapsed_ns == 0 ? "" : duration_text(static_cast<double>(row.elapsed_ns)),
                   id_cell(row.pid), id_cell(row.tid), by == Grouping::Function ? module_cell(row) : ""},
         .name = names_function ? std::string(profile.strings[row.function]) : row.name,
         .style = heat(share_of(row.self, whole)),
         .prefix = names_function ? printable(row.name) + "  " : ""});
  }
  return table;
}

TextTable hottest_table(const Profile& profile, EventId event, uint64_t whole, Grouping by, size_t limit) {
  std::vector<HotRow> rows = hot_rows(profile, event, by);
  std::erase_if(rows, [](const HotRow& row) { return row.self == 0; });
  rows.resize(std::min(rows.size(), limit));
  return hot_rows_table(profile, profile.events[event], whole, by, rows);
}

}  // namespace scorch
