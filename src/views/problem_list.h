#pragma once

#include "scorch/analysis/problems.h"
#include "scorch/base/output.h"
#include "scorch/views/screen.h"

namespace scorch {

// The worst few, and as many of those that cost only lines.
std::vector<ModuleProblem> main_problems(const std::vector<ModuleProblem>& problems);

// The modules in which stacks were cut or names are missing, with their remedies.
void write_problems(const Profile& profile, const std::vector<ModuleProblem>& problems, const Screen& screen,
                    Output& out);

}  // namespace scorch
