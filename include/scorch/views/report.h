#pragma once

#include <optional>

#include "scorch/analysis/filter.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/base/output.h"
#include "scorch/views/screen.h"

namespace scorch {

struct ReportOptions {
  Grouping by = Grouping::Function;
  bool tree = false;
  bool inverted = false;  // the tree starts at the leaves
  bool waits = false;
  std::optional<StringId> neighbours;  // the function whose callers and callees to show
  size_t limit = SIZE_MAX;             // rows
  double min_share = 0;                // of `self` in a table, and of `total` in a tree or among neighbours
};

// "1.20 s of cpu-clock", "1,234 cycles"
std::string event_weight_text(const Event& event, uint64_t weight);

// The totals and quality, the table or tree, and the modules to blame for cut stacks and missing names.
void write_report(const Selection& selection, const ReportOptions& options, const Screen& screen,
                  Output& out);
void write_report_json(const Selection& selection, const ReportOptions& options, Output& out);

// What `record` prints at its end: the totals, the quality line and the hottest functions of the first event
// that has samples, the main waits or allocations, and the remedy for any module that spoils much of it.
void write_summary(const Profile& profile, const Screen& screen, Output& out);

}  // namespace scorch
