#include "scorch/analysis/problems.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace scorch {
namespace {

struct Blame {
  std::array<uint64_t, index_of(StackEnd::Count)> cuts{};
  double unnamed = 0;
  FrameKind unnamed_kind = FrameKind::User;
};

std::string_view remedy_for_cut(StackEnd reason) {
  switch (reason) {
    case StackEnd::SnapshotExhausted:
      return "for stacks this deep, build with -fno-omit-frame-pointer, and keep --call-graph at its default "
             "size";
    case StackEnd::MissingBinary:
      return "resolve the recording again with --symfs DIR, where DIR holds the binary that ran";
    case StackEnd::DepthLimit:
      return "the stack is deeper than can be kept; its innermost frames are right";
    default:
      return "build the code with -fasynchronous-unwind-tables or -fno-omit-frame-pointer";
  }
}

std::string_view remedy_for_names(FrameKind kind, ModuleId module) {
  if (kind == FrameKind::Kernel)
    return "record as root, or with kernel.kptr_restrict at 0, to name kernel frames";
  if (kind == FrameKind::Jit) return "have the runtime write a perf map or a jitdump file";
  if (module == ModuleId::None)
    return "these addresses are in no mapped file: JIT code without a perf map, or a wrong stack";
  return "install its debug symbols, or keep its symbol table, and record again";
}

// What the resolver found out comes first, since it knows the cause.
std::string remedy_for(const Profile& profile, const ModuleProblem& problem, const Blame& blame) {
  std::string remedy(profile.strings[profile.modules[problem.module].problem]);
  const auto add = [&](std::string_view advice) { remedy.append(remedy.empty() ? "" : "\n").append(advice); };
  const bool explained = !remedy.empty();
  const bool not_its_fault =
      problem.reason == StackEnd::SnapshotExhausted || problem.reason == StackEnd::DepthLimit;
  if (problem.cut_stacks > 0 && (!explained || not_its_fault)) add(remedy_for_cut(problem.reason));
  if (problem.unnamed_frames > 0 && !explained) add(remedy_for_names(blame.unnamed_kind, problem.module));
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

// How often each frame is on a sample's stack.
Table<FrameId, double> count_frame_uses(const Profile& profile, EventId event) {
  Table<StackId, double> passing(profile.stacks.size());
  for (const Sample& sample : profile.samples) {
    if (sample.event == event) passing[sample.stack] += sample.count;
  }
  Table<FrameId, double> uses(profile.frames.size());
  for (size_t index = passing.size() - 1; index > 0; --index) {
    const auto [caller, frame] = profile.stacks.at(index);
    passing[caller] += passing.at(index);
    uses[frame] += passing.at(index);
  }
  return uses;
}

// The number of code frames in all samples, or 0 if none lacks a name.
double blame_names(const Profile& profile, EventId event, Table<ModuleId, Blame>& blames) {
  if (std::none_of(profile.frames.begin(), profile.frames.end(), [](const Frame& f) { return f.unnamed; }))
    return 0;
  const auto uses = count_frame_uses(profile, event);
  double code = 0;
  for (size_t index = 0; index < uses.size(); ++index) {
    const Frame& frame = profile.frames.at(index);
    if (frame.kind >= FrameKind::Cut || uses.at(index) == 0) continue;
    code += uses.at(index);
    if (!frame.unnamed) continue;
    blames[frame.module].unnamed += uses.at(index);
    blames[frame.module].unnamed_kind = frame.kind;
  }
  return code;
}

}  // namespace

std::vector<ModuleProblem> find_problems(const Profile& profile, EventId event) {
  Table<ModuleId, Blame> blames(profile.modules.size());
  const uint64_t samples = blame_cuts(profile, event, blames);
  const double code_frames = blame_names(profile, event, blames);

  std::vector<ModuleProblem> problems;
  for (size_t index = 0; index < blames.size(); ++index) {
    const Blame& blame = blames.at(index);
    ModuleProblem problem{.module = static_cast<ModuleId>(index)};
    if (const uint64_t cuts = std::accumulate(blame.cuts.begin(), blame.cuts.end(), uint64_t{0}); cuts > 0) {
      problem.cut_stacks = static_cast<double>(cuts) / static_cast<double>(samples);
      problem.reason =
          static_cast<StackEnd>(std::max_element(blame.cuts.begin(), blame.cuts.end()) - blame.cuts.begin());
    }
    if (blame.unnamed > 0) problem.unnamed_frames = blame.unnamed / code_frames;
    if (problem.cut_stacks == 0 && problem.unnamed_frames == 0) continue;
    problem.remedy = remedy_for(profile, problem, blame);
    problems.push_back(std::move(problem));
  }
  std::stable_sort(problems.begin(), problems.end(), [](const ModuleProblem& a, const ModuleProblem& b) {
    return a.cut_stacks + a.unnamed_frames > b.cut_stacks + b.unnamed_frames;
  });
  return problems;
}

}  // namespace scorch
