#pragma once

#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// Code inlined into a function is its own, so `self` is all but the time in real calls.
struct Cost {
  uint64_t self = 0;
  uint64_t total = 0;
};

struct InlinedCost {
  Frame frame;  // the innermost: its function, file and line hold
  uint64_t self = 0;
};

struct SiteCost {
  Frame frame;  // the function's own, at this line or address
  Cost cost;
  std::vector<InlinedCost> inlined;  // the parts of cost.self, heaviest first
};

// Where the time goes inside one function.
struct FunctionCosts {
  Cost whole;
  std::vector<SiteCost> lines;      // by file, then line
  std::vector<SiteCost> addresses;  // by module, then address
};

FunctionCosts function_costs(const Profile& profile, EventId event, StringId function);

}  // namespace scorch
