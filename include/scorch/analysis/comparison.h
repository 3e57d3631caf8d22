#pragma once

#include <map>
#include <string>
#include <vector>

#include "scorch/analysis/diff_tree.h"
#include "scorch/analysis/filter.h"

namespace scorch {

struct DiffRow {
  std::string name;
  Change self;
  Change total;
};

// Two profiles made comparable: one event, one unit, and one name for a function that a rebuild renamed.
class Comparison {
 public:
  // Uses the event of `before` if both have it. With `normalize`, `after` is scaled to the same total, and
  // without it to the same number of merged runs.
  // Throws Error if the weights cannot be compared.
  Comparison(Selection before, Selection after, bool normalize);

  const Selection& before() const { return before_.selection; }
  const Selection& after() const { return after_.selection; }
  const Event& event() const { return event_; }  // its `decimals` is 0
  bool normalized() const { return normalized_; }
  size_t runs_before() const { return before().profile.info.later_runs_ns.size() + 1; }
  size_t runs_after() const { return after().profile.info.later_runs_ns.size() + 1; }

  Change total() const;
  // By function: changes of self beyond noise first, and the largest first.
  std::vector<DiffRow> rows() const;
  // Without the paths that have under 0.001% of the weight on both sides.
  DiffTree tree() const;

  // Whether the change is a growth above both its noise and `percent` of the earlier total.
  bool regresses(const Change& change, double percent) const;
  // The smallest growth that would be beyond the noise.
  double least_visible_in_total() const;
  double least_visible_in(const DiffRow& row) const;

 private:
  struct Side {
    Selection selection;
    double scale = 1;          // from its weights to the comparison's
    double sample_weight = 0;  // what one sample stands for, in the comparison's unit
  };

  void measure_spread();
  double sampling_noise(double before, double after, double deviations) const;
  double total_noise(double before, double after) const;
  double self_spread(const std::string& function) const;
  Change change(uint64_t before, uint64_t after) const;

  Side before_, after_;
  Event event_;
  bool normalized_;
  // The noise that the differences between merged runs show.
  double total_spread_ = 0;
  std::map<std::string, double> self_spreads_;
};

}  // namespace scorch
