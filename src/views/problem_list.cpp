#include "problem_list.h"

#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"
#include "text_table.h"

namespace scorch {
namespace {

std::string harm_text(const ModuleProblem& problem) {
  std::string text;
  const auto add = [&](double share, const std::string& what) {
    if (share > 0) text += formatted("{}{} of {}", text.empty() ? "" : ", ", share_text(share), what);
  };
  add(problem.cut_stacks, formatted("stacks cut ({})", describe(problem.reason)));
  add(problem.unnamed_frames, "frames unnamed");
  add(problem.unnamed_leaves, "samples in unnamed code");
  return text;
}

}  // namespace

// Neighbours that have one remedy share its line.
void write_problems(const Profile& profile, const std::vector<ModuleProblem>& problems, const Screen& screen,
                    Output& out) {
  if (!problems.empty()) out.print("\n{}\n", screen.paint("Cut stacks and missing names:", Style::Bold));
  for (auto problem = problems.begin(); problem != problems.end(); ++problem) {
    const std::string_view path = profile.strings[profile.modules[problem->module].path];
    const std::string lead = formatted("  {}: ", path.empty() ? "no known module" : printable(path));
    if (problem->harm() == 0) {
      write_note(problem->remedy, lead, "    ", out);
      continue;
    }
    out.print("{}{}\n", lead, harm_text(*problem));
    const auto next = problem + 1;
    if (next == problems.end() || next->harm() == 0 || next->remedy != problem->remedy)
      write_note(problem->remedy, "    remedy: ", "            ", out);
  }
}

std::vector<ModuleProblem> main_problems(const std::vector<ModuleProblem>& problems) {
  constexpr size_t kMostOfAKind = 10;
  constexpr double kLeastHarm = 0.001;
  std::vector<ModuleProblem> listed;
  size_t harmless = 0;
  for (const ModuleProblem& problem : problems) {
    const bool is_bad = listed.empty() || (problem.harm() >= kLeastHarm && listed.size() < kMostOfAKind);
    if (problem.harm() == 0 ? harmless++ < kMostOfAKind : is_bad) listed.push_back(problem);
  }
  return listed;
}

}  // namespace scorch
