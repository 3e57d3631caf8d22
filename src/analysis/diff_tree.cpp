#include <algorithm>
#include <set>
#include <utility>

#include "scorch/analysis/call_tree.h"
#include "scorch/analysis/comparison.h"
#include "scorch/base/parallel.h"
#include "scorch/profile/builder.h"

namespace scorch {
namespace {

// Large profiles have millions of paths below this, which no picture has room for.
constexpr double kLeastTreeShare = 1e-5;

std::set<std::string_view> thread_names(const Selection& selection) {
  const Profile& profile = selection.profile;
  Table<ThreadId, uint8_t> seen(profile.threads.size());
  std::set<std::string_view> names;
  for (const Sample& sample : profile.samples) {
    if (std::exchange(seen[sample.thread], 1) == 0)
      names.insert(profile.strings[profile.threads[sample.thread].name]);
  }
  return names;
}

// Reads a call tree in preorder.
struct TreeCursor {
  const StringTable& strings;
  CallTree tree;
  size_t next = 1;

  // 0 at the end.
  uint32_t depth() const { return next < tree.size() ? tree[next].depth : 0; }
  std::string_view name() const { return strings[tree[next].name]; }
  void skip_below(uint32_t parent_depth) {
    while (depth() > parent_depth) ++next;
  }
};

}  // namespace

DiffTree Comparison::tree() const {
  // Under a renamed binary or a thread named by its id, every path would seem to vanish and appear.
  const CallTreeOptions options{.thread_roots = thread_names(before()) == thread_names(after())};
  TreeCursor earlier{before().profile.strings}, later{after().profile.strings};
  parallel_for(2, [&](size_t side) {
    const Selection& selection = side == 0 ? before() : after();
    (side == 0 ? earlier : later).tree = build_call_tree(selection.profile, selection.event, options);
  });
  const double least = kLeastTreeShare * std::max(total().before, total().after);

  DiffTree merged{.event = event_, .normalized = normalized_};
  merged.nodes.push_back({.self = change(earlier.tree[0].self, later.tree[0].self), .total = total()});
  ProfileBuilder names;
  std::vector<uint32_t> path{0};
  while (earlier.depth() > 0 || later.depth() > 0) {
    // The deeper node is in a subtree that the other side has finished; nodes of one depth are siblings.
    const int order = earlier.depth() != later.depth() ? (earlier.depth() > later.depth() ? -1 : 1)
                                                       : earlier.name().compare(later.name());
    const TreeCursor& first = order <= 0 ? earlier : later;
    const std::string_view name = first.name();
    DiffNode node{.depth = first.depth()};
    const CallNode was = order <= 0 ? earlier.tree[earlier.next++] : CallNode{};
    const CallNode now = order >= 0 ? later.tree[later.next++] : CallNode{};
    node.total = change(was.total, now.total);
    if (std::max(node.total.before, node.total.after) < least) {
      earlier.skip_below(node.depth);
      later.skip_below(node.depth);
      continue;
    }
    node.self = change(was.self, now.self);
    node.name = names.intern(name);
    path.resize(node.depth);
    node.parent = path.back();
    path.push_back(static_cast<uint32_t>(merged.nodes.size()));
    merged.nodes.push_back(node);
  }
  merged.strings = std::move(names.profile().strings);
  return merged;
}

}  // namespace scorch
