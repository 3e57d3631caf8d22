#pragma once

#include "scorch/analysis/call_tree.h"
#include "scorch/analysis/problems.h"
#include "scorch/analysis/waits.h"
#include "scorch/profile/quality.h"
#include "scorch/views/report.h"

namespace scorch {

// What a report says, whether as text or as JSON.
struct ReportContent {
  Quality quality;
  std::vector<ModuleProblem> problems;
  std::vector<HotRow> rows;
  std::optional<Neighbours> neighbours;
  std::optional<Waits> waits;
  CallTree tree;        // without its root; in preorder, but with the heaviest sibling first
  size_t left_out = 0;  // rows, by the limit or the least share
};

// The lines of totals and quality.
void write_run(const Profile& profile, const Quality& quality, Output& out);

ReportContent gather_report(const Selection& selection, const ReportOptions& options, bool always_rows);

}  // namespace scorch
