#pragma once

#include <optional>
#include <span>

#include "scorch/analysis/comparison.h"

namespace scorch {

struct Regression {
  std::string name;  // a function, or "the total"
  Change change;
};

struct Verdict {
  double percent = 0;
  std::vector<Regression> regressions;
  // The smallest growths that would have failed, in the comparison's unit.
  std::optional<double> least_in_total;  // empty when shares are compared
  double least_in_function = 0;          // the hottest one, whose noise is the greatest
};

// Looks for growth, in the total or a function's self weight, above both its noise and `percent` of the
// earlier total.
Verdict judge(const Comparison& comparison, std::span<const DiffRow> rows, double percent);

}  // namespace scorch
