#include "scorch/analysis/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "align_names.h"
#include "run_spread.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/analysis/names.h"
#include "scorch/base/error.h"
#include "scorch/base/parallel.h"
#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

// Noise is so many standard deviations of the difference of two Poisson counts. Two make a 95% interval.
// There are many functions, and with two each, one of them would often seem to have changed.
constexpr double kTotalDeviations = 2, kPartDeviations = 3;
// What is allowed for two runs of one program differing in length, where no repeated runs show by how much.
constexpr double kRunLengthNoise = 0.05;

const Event& event_of(const Selection& selection) { return selection.profile.events[selection.event]; }

void prefer_event(Selection& selection, const Event& wanted) {
  const auto& events = selection.profile.events;
  for (size_t index = 0; index < events.size() && event_of(selection).name != wanted.name; ++index) {
    if (events.at(index).name != wanted.name || selection.unfiltered.at(index).weight == 0) continue;
    selection.event = static_cast<EventId>(index);
    selection.kept = sum_events(selection.profile)[selection.event];
  }
}

// Each period of a clock or a counter is measured, so their sum is a whole run's to within one sample. Only
// how it is divided is left to chance. Allocations are sampled at random, and bare samples may have been.
bool has_measured_total(const Selection& selection) {
  const Event& event = event_of(selection);
  const bool is_counted = event.unit == Unit::Events && event.kind == EventKind::Other;
  return (event.unit == Unit::Nanoseconds || is_counted) &&
         selection.kept == selection.unfiltered[selection.event];
}

bool measure_the_same(const Event& a, const Event& b) {
  if (a.unit != b.unit) return false;
  if (a.kind != b.kind && a.kind != EventKind::Other && b.kind != EventKind::Other) return false;
  return a.unit != Unit::Events || bare_event_name(a.name) == bare_event_name(b.name);
}

std::string what_is_counted(const Event& event, const Event& other) {
  return printable(event.unit == other.unit ? event_title(event) : unit_name(event));
}

// The weight of the sample that a unit of weight is in, on average. A sum's variance is that times the sum.
double typical_sample_weight(const Selection& selection) {
  const Event& event = event_of(selection);
  if (event.unit == Unit::Samples) return 1 / weight_value(event, 1);
  double squares = 0, sum = 0;
  for (const Sample& sample : selection.profile.samples) {
    if (sample.event != selection.event || sample.count == 0) continue;
    const auto weight = static_cast<double>(sample.weight);
    squares += weight * weight / sample.count;
    sum += weight;
  }
  return sum > 0 ? squares / sum : static_cast<double>(event.period);
}

// Noise grows with the weight, but only as its root, so a few steps find where a growth overtakes it.
template <class NoiseOf>
double growth_equal_to(NoiseOf noise_of) {
  constexpr int kSteps = 20;
  double growth = 1;
  for (int step = 0; step < kSteps; ++step) growth = noise_of(growth);
  return growth;
}

}  // namespace

Comparison::Comparison(Selection before, Selection after, bool normalize)
    : before_{std::move(before)}, after_{std::move(after)}, normalized_(normalize) {
  Selection& earlier = before_.selection;
  Selection& later = after_.selection;
  prefer_event(later, event_of(earlier));
  prefer_event(earlier, event_of(later));
  if (earlier.kept.weight == 0 && later.kept.weight == 0) fail("neither profile has samples to compare");
  for (const Selection* side : {&earlier, &later}) {
    // An empty recording is a broken one, and must not pass for a program that got faster.
    if (side->unfiltered[side->event].weight == 0 || (normalize && side->kept.weight == 0)) {
      fail("the {} profile has no samples to compare", side == &earlier ? "earlier" : "later");
    }
  }
  if (!normalize && !measure_the_same(event_of(earlier), event_of(later))) {
    fail(
        "the earlier profile counts {} and the later one {}\nrecord both with one event, or compare shares "
        "with --normalize",
        what_is_counted(event_of(earlier), event_of(later)),
        what_is_counted(event_of(later), event_of(earlier)));
  }
  event_ = event_of(earlier);
  event_.decimals = 0;
  before_.scale = weight_value(event_of(earlier), 1);
  after_.scale = normalize ? before_.scale * static_cast<double>(earlier.kept.weight) /
                                 static_cast<double>(later.kept.weight)
                           : weight_value(event_of(later), 1) * static_cast<double>(runs_before()) /
                                 static_cast<double>(runs_after());
  for (Side* side : {&before_, &after_})
    side->sample_weight = typical_sample_weight(side->selection) * side->scale;
  if (before_.sample_weight == 0) before_.sample_weight = after_.sample_weight;
  if (after_.sample_weight == 0) after_.sample_weight = before_.sample_weight;
  align_names(earlier.profile, later.profile);
  measure_spread();
}

void Comparison::measure_spread() {
  const RunBreakdown earlier = break_down_by_run(before(), before_.scale, normalized_);
  const RunBreakdown later = break_down_by_run(after(), after_.scale, normalized_);
  total_spread_ = spread_noise(earlier.totals, later.totals);
  const auto runs_of = [](const RunBreakdown& side, const std::string& name) {
    const auto found = side.self_by_function.find(name);
    return found != side.self_by_function.end() ? found->second : RunWeights(side.totals.size());
  };
  for (const RunBreakdown* side : {&earlier, &later}) {
    for (const auto& entry : side->self_by_function)
      self_spreads_[entry.first] = spread_noise(runs_of(earlier, entry.first), runs_of(later, entry.first));
  }
}

double Comparison::sampling_noise(double before, double after, double deviations) const {
  // Were nothing changed, both would estimate one weight. Pooling them gives each the other's sample weight.
  return deviations * std::sqrt(before * after_.sample_weight + after * before_.sample_weight);
}

double Comparison::total_noise(double before, double after) const {
  const double sampling = sampling_noise(before, after, kTotalDeviations);
  if (!has_measured_total(this->before()) || !has_measured_total(this->after()))
    return std::max(sampling, total_spread_);
  const double rounding = before_.sample_weight + after_.sample_weight;
  if (runs_before() + runs_after() > 2) return total_spread_ + rounding;
  return std::min(sampling, kRunLengthNoise * before + rounding);
}

double Comparison::self_spread(const std::string& function) const {
  const auto found = self_spreads_.find(function);
  return found != self_spreads_.end() ? found->second : 0;
}

Change Comparison::change(uint64_t before, uint64_t after) const {
  Change change{static_cast<double>(before) * before_.scale, static_cast<double>(after) * after_.scale};
  // Scaling rounds, which must not look like a change.
  if (std::abs(change.growth()) < change.before * 1e-14) change.after = change.before;
  // When whole runs are slower, so is each part of them.
  const double share =
      before == 0 ? 0 : static_cast<double>(before) / static_cast<double>(this->before().kept.weight);
  change.noise =
      std::max(sampling_noise(change.before, change.after, kPartDeviations), share * total_spread_);
  return change;
}

Change Comparison::total() const {
  Change whole = change(before().kept.weight, after().kept.weight);
  whole.noise = total_noise(whole.before, whole.after);
  return whole;
}

bool Comparison::regresses(const Change& change, double percent) const {
  return change.growth() > std::max(change.noise, total().before * percent / 100);
}

double Comparison::least_visible_in_total() const {
  const double before = total().before;
  return growth_equal_to([&](double growth) { return total_noise(before, before + growth); });
}

double Comparison::least_visible_in(const DiffRow& row) const {
  const double before = row.self.before;
  const double spread =
      std::max(self_spread(row.name), before == 0 ? 0 : total_spread_ * before / total().before);
  return growth_equal_to([&](double growth) {
    return std::max(spread, sampling_noise(before, before + growth, kPartDeviations));
  });
}

std::vector<DiffRow> Comparison::rows() const {
  struct Weights {
    uint64_t self[2], total[2];
  };
  std::vector<HotRow> hot[2];
  parallel_for(2, [&](size_t side) {
    const Selection& selection = side == 0 ? before() : after();
    hot[side] = hot_rows(selection.profile, selection.event, Grouping::Function);
  });
  std::map<std::string, Weights> by_name;
  for (const size_t side : {0, 1}) {
    for (HotRow& row : hot[side]) {
      Weights& weights = by_name[std::move(row.name)];
      weights.self[side] += row.self;
      weights.total[side] += row.total;
    }
  }
  std::vector<DiffRow> rows;
  for (const auto& [name, weights] : by_name) {
    rows.push_back(
        {name, change(weights.self[0], weights.self[1]), change(weights.total[0], weights.total[1])});
    rows.back().self.noise = std::max(rows.back().self.noise, self_spread(name));
  }
  const auto rank = [](const DiffRow& row) {
    return std::tuple(!row.self.within_noise(), std::abs(row.self.growth()), std::abs(row.total.growth()));
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const DiffRow& a, const DiffRow& b) { return rank(a) > rank(b); });
  return rows;
}

}  // namespace scorch
