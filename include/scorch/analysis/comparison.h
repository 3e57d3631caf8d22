#pragma once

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
  // Uses the event of `before` if both have it. With `normalize`, `after` is scaled to the same total.
  // Throws Error if the weights cannot be compared.
  Comparison(Selection before, Selection after, bool normalize);

  const Selection& before() const { return before_.selection; }
  const Selection& after() const { return after_.selection; }
  const Event& event() const { return event_; }  // its `decimals` is 0
  bool normalized() const { return normalized_; }

  Change total() const;
  // By function: changes of self beyond noise first, and the largest first.
  std::vector<DiffRow> rows() const;
  // Without the paths that have under 0.001% of the weight on both sides.
  DiffTree tree() const;

  // Whether the change is a growth, beyond its noise, of more than `percent` of the earlier total.
  bool regresses(const Change& change, double percent) const;

 private:
  struct Side {
    Selection selection;
    double scale = 1;          // from its weights to the comparison's
    double sample_weight = 0;  // what one sample stands for, in the comparison's unit
  };

  Change change(uint64_t before, uint64_t after) const;

  Side before_, after_;
  Event event_;
  bool normalized_;
};

}  // namespace scorch
