#include "scorch/analysis/problems.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "code_layers.h"
#include "remedies.h"

namespace scorch {
namespace {

struct Blame {
  std::array<uint64_t, index_of(StackEnd::Count)> cuts{};
  bool sampled = false;
  double unnamed = 0;
  double unnamed_leaves = 0;
  FrameKind unnamed_kind = FrameKind::User;
  bool is_runtimes = false;  // it holds generated code, or an interpreter's own
};

// What the resolver found out comes first, since it knows the cause.
std::string remedy_for(const Profile& profile, const ModuleProblem& problem, const Blame& blame) {
  std::string remedy(profile.strings[profile.modules[problem.module].problem]);
  const std::string_view path = profile.strings[profile.modules[problem.module].path];
  const auto add = [&](std::string_view advice) { remedy.append(remedy.empty() ? "" : "\n").append(advice); };
  const bool explained = !remedy.empty(), in_runtime = blame.is_runtimes || is_runtime_binary(path);
  if (problem.cut_stacks > 0 &&
      !(explained && (problem.reason == StackEnd::MissingBinary || blame.unnamed_kind == FrameKind::Jit)))
    add(remedy_for_cut(problem.reason, in_runtime));
  if (problem.unnamed_frames > 0 && !explained)
    add(remedy_for_names(blame.unnamed_kind, path, profile.modules.size() > 1));
  return remedy;
}

// The number of samples.
uint64_t blame_cuts(const Profile& profile, EventId event, Table<ModuleId, Blame>& blames) {
  Table<StackId, ModuleId> cut_in;
  uint64_t samples = 0;
  for (const Sample& sample : profile.samples) {
    if (sample.event != event) continue;
    samples += sample.count;
    if (!is_cut(sample.end)) continue;
    if (cut_in.empty()) {
      cut_in.resize(profile.stacks.size());
      for (size_t index = 1; index < cut_in.size(); ++index) {
        const auto [caller, frame] = profile.stacks.at(index);
        cut_in.at(index) = caller == StackId::Empty ? profile.frames[frame].module : cut_in[caller];
      }
    }
    blames[cut_in[sample.stack]].cuts[index_of(sample.end)] += sample.count;
  }
  return samples;
}

// How often a frame is on a sample's stack.
struct FrameUses {
  double anywhere = 0;
  double as_leaf = 0;
};

Table<FrameId, FrameUses> count_frame_uses(const Profile& profile, EventId event) {
  Table<StackId, double> passing(profile.stacks.size());
  Table<FrameId, FrameUses> uses(profile.frames.size());
  for (const Sample& sample : profile.samples) {
    if (sample.event != event || sample.stack == StackId::Empty) continue;
    passing[sample.stack] += sample.count;
    uses[profile.stacks[sample.stack].frame].as_leaf += sample.count;
  }
  for (size_t index = passing.size() - 1; index > 0; --index) {
    const auto [caller, frame] = profile.stacks.at(index);
    passing[caller] += passing.at(index);
    uses[frame].anywhere += passing.at(index);
  }
  return uses;
}

// The number of code frames in all samples, or 0 if no frame or module has a fault.
double blame_names(const Profile& profile, EventId event, Table<ModuleId, Blame>& blames) {
  const auto is_faulty = [&](const Frame& frame) {
    return frame.unnamed || profile.modules[frame.module].problem != StringId::Empty;
  };
  if (std::none_of(profile.frames.begin(), profile.frames.end(), is_faulty)) return 0;
  const auto uses = count_frame_uses(profile, event);
  double code = 0;
  for (size_t index = 0; index < uses.size(); ++index) {
    const Frame& frame = profile.frames.at(index);
    const auto [anywhere, as_leaf] = uses.at(index);
    if (!is_code(frame.kind) || anywhere == 0) continue;
    code += anywhere;
    Blame& blame = blames[frame.module];
    blame.sampled = true;
    if (!frame.unnamed) continue;
    blame.unnamed += anywhere;
    blame.unnamed_leaves += as_leaf;
    blame.unnamed_kind = frame.kind;
  }
  return code;
}

}  // namespace

std::vector<ModuleProblem> find_problems(const Profile& profile, EventId event) {
  Table<ModuleId, Blame> blames(profile.modules.size());
  const uint64_t samples = blame_cuts(profile, event, blames);
  const double code_frames = blame_names(profile, event, blames);
  for (const Frame& frame : profile.frames) {
    if (!frame.runtime && frame.kind != FrameKind::Jit && !is_script(frame.kind)) continue;
    // An address in no module at all is then most likely generated code too.
    blames[frame.module].is_runtimes = blames[ModuleId::None].is_runtimes = true;
  }

  std::vector<ModuleProblem> problems;
  for (size_t index = 0; index < blames.size(); ++index) {
    const Blame& blame = blames.at(index);
    ModuleProblem problem{.module = static_cast<ModuleId>(index)};
    if (const uint64_t cuts = std::accumulate(blame.cuts.begin(), blame.cuts.end(), uint64_t{0}); cuts > 0) {
      problem.cut_stacks = static_cast<double>(cuts) / static_cast<double>(samples);
      problem.reason =
          static_cast<StackEnd>(std::max_element(blame.cuts.begin(), blame.cuts.end()) - blame.cuts.begin());
    }
    if (blame.unnamed > 0) {
      problem.unnamed_frames = blame.unnamed / code_frames;
      problem.unnamed_leaves = blame.unnamed_leaves / static_cast<double>(samples);
    }
    const bool has_fault = blame.sampled && profile.modules.at(index).problem != StringId::Empty;
    if (problem.harm() == 0 && !has_fault) continue;
    problem.remedy = remedy_for(profile, problem, blame);
    problems.push_back(std::move(problem));
  }
  std::stable_sort(problems.begin(), problems.end(),
                   [](const ModuleProblem& a, const ModuleProblem& b) { return a.harm() > b.harm(); });
  return problems;
}

}  // namespace scorch
