#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// A module to blame for cut stacks or missing names, or a sampled one with a fault that cost only lines.
struct ModuleProblem {
  ModuleId module{};                    // None when unwinding stopped outside any
  double cut_stacks = 0;                // the share of samples whose stacks ended there
  StackEnd reason = StackEnd::Unknown;  // the commonest for those
  double unnamed_frames = 0;            // the share of all samples' code frames that are there and nameless
  double unnamed_leaves = 0;            // the share of samples that were taken in its nameless code
  std::string remedy;

  double harm() const { return cut_stacks + std::max(unnamed_frames, unnamed_leaves); }
};

// Worst first.
std::vector<ModuleProblem> find_problems(const Profile& profile, EventId event);

}  // namespace scorch
