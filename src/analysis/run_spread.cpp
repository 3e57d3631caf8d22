#include "run_spread.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace scorch {
namespace {

// Student's t for a two-sided 95% interval. A spread that few runs estimate needs a wider one.
double deviations_for(size_t degrees_of_freedom) {
  constexpr double kFewest[] = {12.71, 4.30, 3.18, 2.78};
  if (degrees_of_freedom <= std::size(kFewest)) return kFewest[degrees_of_freedom - 1];
  const auto degrees = static_cast<double>(degrees_of_freedom);
  return 1.96 + 2.37 / degrees + 3.4 / (degrees * degrees);
}

// The squared distances from the mean, of runs scaled so that each estimates their sum.
double squares_about_sum(const RunWeights& runs) {
  const double sum = std::accumulate(runs.begin(), runs.end(), 0.0);
  double squares = 0;
  for (const double run : runs) squares += std::pow(run * static_cast<double>(runs.size()) - sum, 2);
  return squares;
}

}  // namespace

RunBreakdown break_down_by_run(const Selection& selection, double scale, bool as_shares) {
  const Profile& profile = selection.profile;
  const std::vector<uint64_t>& starts = profile.info.later_runs_ns;
  const size_t runs = starts.size() + 1;
  const double whole = static_cast<double>(selection.kept.weight) * scale;
  if (runs == 1) return {.totals = {whole}};

  RunBreakdown breakdown{.totals = RunWeights(runs)};
  Table<StringId, RunWeights> selves(profile.strings.size());
  size_t run = 0;
  for (const Sample& sample : profile.samples) {
    while (run < starts.size() && sample.time_ns >= starts[run]) ++run;
    if (sample.event != selection.event) continue;
    const double weight = static_cast<double>(sample.weight) * scale;
    breakdown.totals[run] += weight;
    if (sample.stack == StackId::Empty) continue;
    RunWeights& self = selves[profile.frames[profile.stacks[sample.stack].frame].function];
    self.resize(runs);
    self[run] += weight;
  }
  const double mean = whole / static_cast<double>(runs);
  for (size_t name = 0; name < selves.size(); ++name) {
    RunWeights& self = selves.at(name);
    for (run = 0; as_shares && run < self.size(); ++run)
      if (self[run] > 0) self[run] *= mean / breakdown.totals[run];
    if (!self.empty())
      breakdown.self_by_function.emplace(profile.strings[static_cast<StringId>(name)], std::move(self));
  }
  if (as_shares) breakdown.totals.assign(runs, mean);
  return breakdown;
}

double spread_noise(const RunWeights& before, const RunWeights& after) {
  const size_t degrees = before.size() + after.size() - 2;
  if (degrees == 0) return 0;
  // Pooled, so that a side with a single run borrows the other's spread.
  const double variance =
      (squares_about_sum(before) + squares_about_sum(after)) / static_cast<double>(degrees);
  return deviations_for(degrees) * std::sqrt(variance / static_cast<double>(before.size()) +
                                             variance / static_cast<double>(after.size()));
}

}  // namespace scorch
