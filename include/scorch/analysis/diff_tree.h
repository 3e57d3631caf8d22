#pragma once

#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// A weight in two profiles, in the unit of the comparison's event.
struct Change {
  double before = 0;
  double after = 0;
  double noise = 0;  // how far apart chance alone could put the two

  double growth() const { return after - before; }
  bool within_noise() const { return growth() <= noise && -growth() <= noise; }
};

struct DiffNode {
  Change self;
  Change total;  // `after` is 0 for a path that vanished, and `before` for a new one
  StringId name{};
  uint32_t parent = 0;
  uint32_t depth = 0;
};

// The union of two call trees, laid out as a CallTree is: preorder, siblings by name, node 0 the root.
struct DiffTree {
  Event event;              // its `decimals` is 0
  bool normalized = false;  // `after` was scaled so that both totals are the earlier one
  StringTable strings;
  std::vector<DiffNode> nodes;
};

}  // namespace scorch
