#pragma once

#include <string>
#include <vector>

#include "scorch/analysis/diff_tree.h"
#include "scorch/base/output.h"
#include "scorch/profile/quality.h"

namespace scorch {

struct FlameOptions {
  std::string title;      // empty for the recorded command
  bool icicle = false;    // the root is at the top
  bool reversed = false;  // stacks are merged from their leaves
  bool chart = false;     // a flame chart: time runs from left to right
  uint64_t width = 1200;  // in pixels, where the page around the picture does not decide
};

// One self-contained SVG of the event's samples. Returns the quality that its header states. The caller
// commits the output.
Quality write_flame_graph(const Profile& profile, EventId event, const FlameOptions& options, Output& out);

// The red and blue picture: what grew and what shrank, with the paths that vanished. Each note is a line of
// the header, such as a side's name and quality line. `reversed` and `chart` do not apply.
void write_diff_flame_graph(const DiffTree& tree, const std::vector<std::string>& notes,
                            const FlameOptions& options, Output& out);

}  // namespace scorch
