#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "scorch/analysis/filter.h"
#include "scorch/base/output.h"
#include "scorch/profile/source_excerpt.h"

namespace scorch {

// One profile on the page. The page hides inlined, recursive and runtime frames itself, so it wants them all.
struct ExplorerRun {
  const Selection* selection = nullptr;
  std::string name;      // of the input
  std::string remedies;  // for cut stacks and missing names, as `report` words them
  std::optional<SourceExcerpts> source;
};

struct ExplorerOptions {
  std::string title;                         // empty for the recorded command
  std::map<std::string, std::string> start;  // the first view, as fields of the page's address
  bool normalized = false;                   // two profiles are compared by their shares
  // Past either, samples are thinned.
  size_t max_rows = 2'000'000;
  size_t max_paths = 10'000'000;
};

// One self-contained HTML page of a profile, or of an earlier and a later one. The caller commits the output.
void write_explorer(std::span<const ExplorerRun> runs, const ExplorerOptions& options, Output& out);

}  // namespace scorch
