#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "scorch/analysis/filter.h"

namespace scorch {

// One figure for each run of a merged profile, in the unit of a comparison.
using RunWeights = std::vector<double>;

struct RunBreakdown {
  RunWeights totals;
  std::map<std::string, RunWeights, std::less<>> self_by_function;  // empty for a single run
};

// With `as_shares`, each run is first scaled to the mean total.
RunBreakdown break_down_by_run(const Selection& selection, double scale, bool as_shares);

// How far apart two sums of runs could be if the runs differed only as they do within a side: a 95% interval.
// 0 if both are single runs.
double spread_noise(const RunWeights& before, const RunWeights& after);

}  // namespace scorch
