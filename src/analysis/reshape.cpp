#include "reshape.h"

#include <algorithm>
#include <utility>

#include "scorch/analysis/presentation.h"
#include "scorch/profile/builder.h"

namespace scorch {
namespace {

void replace_stacks(Profile& profile, ProfileBuilder& rebuilt, const Table<StackId, StackId>& new_ids) {
  profile.stacks = std::move(rebuilt.profile().stacks);
  for (Sample& sample : profile.samples) sample.stack = new_ids[sample.stack];
  for (Wakeup& wakeup : profile.wakeups) wakeup.stack = new_ids[wakeup.stack];
}

// Frames that merely lack a name may be different functions.
bool same_function(const Frame& a, const Frame& b) {
  return a.function == b.function && a.module == b.module && !a.unnamed;
}

}  // namespace

void hide_runtime_frames(Profile& profile) {
  if (std::none_of(profile.frames.begin(), profile.frames.end(),
                   [](const Frame& frame) { return frame.runtime; }))
    return;
  ProfileBuilder rebuilt;
  Table<StackId, StackId> new_ids(profile.stacks.size());
  Table<StackId, uint8_t> in_script(profile.stacks.size());
  for (size_t index = 1; index < profile.stacks.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    const auto [caller, id] = profile.stacks[stack];
    const Frame& frame = profile.frames[id];
    in_script[stack] =
        in_script[caller] != 0 || (!frame.runtime && (is_script(frame.kind) || frame.kind == FrameKind::Jit));
    new_ids[stack] =
        frame.runtime && in_script[caller] != 0 ? new_ids[caller] : rebuilt.intern(new_ids[caller], id);
  }
  replace_stacks(profile, rebuilt, new_ids);
}

void hide_inlined(Profile& profile) {
  ProfileBuilder rebuilt;
  Table<StackId, StackId> new_ids(profile.stacks.size());
  for (size_t index = 1; index < profile.stacks.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    const auto [caller, frame] = profile.stacks[stack];
    const bool has_host = profile.frames[frame].inlined && caller != StackId::Empty;
    new_ids[stack] = has_host ? new_ids[caller] : rebuilt.intern(new_ids[caller], frame);
  }
  replace_stacks(profile, rebuilt, new_ids);
}

void collapse_recursion(Profile& profile) {
  ProfileBuilder rebuilt;
  Table<StackId, StackId> new_ids(profile.stacks.size());
  const auto& nodes = rebuilt.profile().stacks;
  for (size_t index = 1; index < profile.stacks.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    const auto [caller, frame] = profile.stacks[stack];
    StackId parent = new_ids[caller];
    if (parent != StackId::Empty &&
        same_function(profile.frames[nodes[parent].frame], profile.frames[frame])) {
      parent = nodes[parent].caller;
    }
    new_ids[stack] = rebuilt.intern(parent, frame);
  }
  replace_stacks(profile, rebuilt, new_ids);
}

void merge_threads(Profile& profile) {
  ProfileBuilder merged;
  Table<ThreadId, ThreadId> new_ids;
  for (Thread thread : profile.threads) {
    // Threads whose process is not known can only be merged with each other, under no name. A store keeps no
    // ids at all, but does name each thread's process.
    const bool is_orphan = thread.pid < 0 && thread.tid >= 0;
    thread.name = thread.process_name = is_orphan ? StringId::Empty : thread.process_name;
    thread.tid = thread.pid;
    new_ids.push_back(merged.intern(thread));
  }
  profile.threads = std::move(merged.profile().threads);
  for (Sample& sample : profile.samples) sample.thread = new_ids[sample.thread];
  for (Wakeup& wakeup : profile.wakeups) {
    wakeup.woken = new_ids[wakeup.woken];
    wakeup.waker = new_ids[wakeup.waker];
  }
}

}  // namespace scorch
