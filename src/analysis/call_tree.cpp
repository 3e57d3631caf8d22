#include "scorch/analysis/call_tree.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

namespace scorch {
namespace {

// Gives names numbers that sort as their bytes do, so that the tree is built without looking at text.
Table<StringId, uint32_t> rank_names(const Profile& profile) {
  Table<StringId, uint32_t> ranks(profile.strings.size());
  std::vector<std::pair<std::string_view, StringId>> names;
  const auto note = [&](StringId name) {
    if (std::exchange(ranks[name], 1) == 0) names.emplace_back(profile.strings[name], name);
  };
  for (const Frame& frame : profile.frames) note(frame.function);
  for (const Thread& thread : profile.threads) note(thread.name);
  std::sort(names.begin(), names.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (uint32_t rank = 0; rank < names.size(); ++rank) ranks[names[rank].second] = rank;
  return ranks;
}

// The stacks in use, repeated under each thread name that uses them. A parent comes before its children.
class PathTable {
 public:
  struct Path {
    uint64_t total = 0;
    uint64_t samples = 0;
    uint32_t parent = 0;
    uint32_t label = 0;  // a FrameId, or past the frames a ThreadId
    uint32_t first_child = 0;
    uint32_t sibling = 0;
  };

  PathTable(const Profile& profile, EventId event, const CallTreeOptions& options)
      : profile_(profile), event_(event), path_of_(profile.stacks.size()) {
    paths.reserve(profile.stacks.size() + profile.threads.size());
    paths.emplace_back();
    const auto differ = [](const Thread& a, const Thread& b) { return a.name != b.name; };
    if (!options.thread_roots ||
        std::adjacent_find(profile.threads.begin(), profile.threads.end(), differ) == profile.threads.end()) {
      if (options.thread_roots && !profile.threads.empty()) start_thread(ThreadId{});
      for (const Sample& sample : profile.samples) add(sample);
    } else {
      add_by_thread_name();
    }
  }

  // Until this is called, `total` and `samples` are a path's own.
  void sum_and_link() {
    for (auto index = static_cast<uint32_t>(paths.size() - 1); index > 0; --index) {
      Path& path = paths[index];
      Path& parent = paths[path.parent];
      parent.total += path.total;
      parent.samples += path.samples;
      path.sibling = std::exchange(parent.first_child, index);
    }
  }

  std::vector<Path> paths;

 private:
  void add_by_thread_name() {
    const auto name_of = [&](const Sample& sample) { return profile_.threads[sample.thread].name; };
    Table<StringId, size_t> next(profile_.strings.size());
    for (const Sample& sample : profile_.samples) ++next[name_of(sample)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    std::vector<const Sample*> grouped(profile_.samples.size());
    for (const Sample& sample : profile_.samples) grouped[next[name_of(sample)]++] = &sample;
    for (size_t i = 0; i < grouped.size(); ++i) {
      if (i == 0 || name_of(*grouped[i]) != name_of(*grouped[i - 1])) start_thread(grouped[i]->thread);
      add(*grouped[i]);
    }
  }

  void start_thread(ThreadId thread) {
    first_of_thread_ = static_cast<uint32_t>(paths.size());
    thread_root_ = profile_.threads[thread].name == StringId::Empty ? 0 : first_of_thread_;
    if (thread_root_ != 0)
      paths.push_back({.label = static_cast<uint32_t>(profile_.frames.size() + index_of(thread))});
  }

  void add(const Sample& sample) {
    if (sample.event != event_ || sample.weight == 0) return;
    StackId stack = sample.stack;
    for (; stack != StackId::Empty && path_of_[stack] < first_of_thread_;
         stack = profile_.stacks[stack].caller) {
      unseen_.push_back(stack);
    }
    uint32_t path = stack == StackId::Empty ? thread_root_ : path_of_[stack];
    for (; !unseen_.empty(); unseen_.pop_back()) {
      paths.push_back(
          {.parent = path, .label = static_cast<uint32_t>(profile_.stacks[unseen_.back()].frame)});
      path = path_of_[unseen_.back()] = static_cast<uint32_t>(paths.size() - 1);
    }
    paths[path].total += sample.weight;
    paths[path].samples += sample.count;
  }

  const Profile& profile_;
  EventId event_;
  Table<StackId, uint32_t> path_of_;  // stale when below first_of_thread_
  uint32_t first_of_thread_ = 1;
  uint32_t thread_root_ = 0;
  std::vector<StackId> unseen_;
};

// A node of the tree is a set of paths. Stepping them all by one frame and sorting by name gives its
// children, so the tree comes out in its final order with no hashing. Most sets have one member.
class TreeGrower {
 public:
  TreeGrower(const Profile& profile, EventId event, const CallTreeOptions& options,
             const CallNodeVisitor& visit)
      : profile_(profile), options_(options), visit_(visit), table_(profile, event, options) {
    const auto ranks = rank_names(profile);
    labels_.reserve(profile.frames.size() + profile.threads.size());
    for (const Frame& frame : profile.frames) {
      const uint64_t kind = options.split_kinds ? 2 * index_of(frame.kind) + (frame.inlined ? 1 : 0) : 0;
      labels_.push_back({uint64_t{ranks[frame.function]} << 8 | kind, frame.function,
                         static_cast<FrameId>(labels_.size())});
    }
    for (const Thread& thread : profile.threads) {
      labels_.push_back({uint64_t{ranks[thread.name]} << 8, thread.name, CallNode::kNoFrame});
    }
  }

  void grow() {
    plant_root();
    while (!pending_.empty()) {
      const Pending next = pending_.back();
      pending_.pop_back();
      add_node(next);
    }
  }

 private:
  static constexpr uint32_t kNoIndex = UINT32_MAX;
  struct Label {
    uint64_t key;
    StringId name;
    FrameId frame;
    uint32_t line_index = kNoIndex;  // in line_weights_
  };
  struct Member {
    uint64_t key;
    uint64_t total;
    uint64_t samples;
    uint32_t path;
  };
  // A set that is not yet a node: members_ from `begin` to the next set's start.
  struct Pending {
    size_t begin;
    uint32_t parent;
    uint32_t depth;
  };

  void plant_root() {
    const auto& paths = table_.paths;
    CallNode root;
    if (options_.reversed) {
      for (uint32_t path = 0; path < paths.size(); ++path) {
        root.total += paths[path].total;
        root.samples += paths[path].samples;
        if (path != 0 && paths[path].total > 0) step_to(path, paths[path].total, paths[path].samples);
      }
    } else {
      table_.sum_and_link();
      root = {.total = paths[0].total, .samples = paths[0].samples};
      step_to_children(0);
    }
    least_total_ = std::max(1.0, options_.min_share * static_cast<double>(root.total));
    queue_children(root);
  }

  void add_node(Pending set) {
    const auto& paths = table_.paths;
    const std::span<const Member> members = std::span(members_).subspan(set.begin);
    CallNode node{.parent = set.parent, .depth = set.depth};
    const Member* heaviest = members.data();
    for (const Member& member : members) {
      node.total += member.total;
      node.samples += member.samples;
      if (member.total > heaviest->total) heaviest = &member;
    }
    if (static_cast<double>(node.total) < least_total_) return members_.resize(set.begin);
    // A path with most of the weight settles it, which spares most nodes the sums.
    if (heaviest->total <= node.total / 2) heaviest = &on_heaviest_line(members);
    name_after(heaviest->path, node);
    if (members.size() == 1 && !options_.reversed) {
      step_to_children(follow_only_children(heaviest->path, node));
    } else {
      for (const Member& member : members) {
        if (!options_.reversed) {
          step_to_children(member.path);
        } else if (paths[member.path].parent != 0) {
          step_to(paths[member.path].parent, member.total, member.samples);
        }
      }
    }
    members_.resize(set.begin);
    queue_children(node);
  }

  // Many light paths on one line can outweigh the heaviest path.
  const Member& on_heaviest_line(std::span<const Member> members) {
    const Member* found = members.data();
    uint64_t most = 0;
    for (const Member& member : members) {
      const uint32_t line = line_index_of(member.path);
      if ((line_weights_[line] += member.total) <= most) continue;
      most = line_weights_[line];
      found = &member;
    }
    for (const Member& member : members) line_weights_[line_index_of(member.path)] = 0;
    return *found;
  }

  uint32_t line_index_of(uint32_t path) {
    Label& label = labels_[table_.paths[path].label];
    if (label.line_index != kNoIndex) return label.line_index;
    const Frame frame = label.frame == CallNode::kNoFrame ? Frame{} : profile_.frames[label.frame];
    const auto [entry, is_new] =
        line_indexes_.try_emplace({frame.module, frame.file, frame.line}, line_indexes_.size());
    if (is_new) line_weights_.push_back(0);
    return label.line_index = entry->second;
  }

  void name_after(uint32_t path, CallNode& node) const {
    const Label& label = labels_[table_.paths[path].label];
    node.name = label.name;
    node.frame = label.frame;
  }

  // Most nodes are links in a chain, which needs no sets. Leaves `node` at its end, and returns that path.
  uint32_t follow_only_children(uint32_t path, CallNode& node) {
    const auto& paths = table_.paths;
    for (uint32_t child; (child = paths[path].first_child) != 0 && paths[child].total == node.total;
         path = child) {
      visit_(node);
      node.parent = visited_++;
      ++node.depth;
      name_after(child, node);
    }
    return path;
  }

  void step_to(uint32_t path, uint64_t total, uint64_t samples) {
    stepped_.push_back({labels_[table_.paths[path].label].key, total, samples, path});
  }

  void step_to_children(uint32_t path) {
    const auto& paths = table_.paths;
    for (uint32_t child = paths[path].first_child; child != 0; child = paths[child].sibling) {
      step_to(child, paths[child].total, paths[child].samples);
    }
  }

  // Finishes the node, whose children are in stepped_. Last name first, since the queue is a stack.
  void queue_children(CallNode& node) {
    const auto later = [](const Member& a, const Member& b) { return a.key > b.key; };
    if (!std::is_sorted(stepped_.begin(), stepped_.end(), later))
      std::sort(stepped_.begin(), stepped_.end(), later);
    node.self = node.total;
    for (size_t i = 0; i < stepped_.size(); ++i) {
      if (i == 0 || stepped_[i].key != stepped_[i - 1].key)
        pending_.push_back({members_.size(), visited_, node.depth + 1});
      members_.push_back(stepped_[i]);
      node.self -= stepped_[i].total;
    }
    stepped_.clear();
    visit_(node);
    ++visited_;
  }

  const Profile& profile_;
  const CallTreeOptions& options_;
  const CallNodeVisitor& visit_;
  PathTable table_;
  std::vector<Label> labels_;
  absl::flat_hash_map<std::tuple<ModuleId, StringId, uint32_t>, uint32_t> line_indexes_;
  std::vector<uint64_t> line_weights_;  // all 0 between nodes
  double least_total_ = 1;
  std::vector<Member> members_, stepped_;
  std::vector<Pending> pending_;
  uint32_t visited_ = 0;
};

}  // namespace

void walk_call_tree(const Profile& profile, EventId event, const CallTreeOptions& options,
                    const CallNodeVisitor& visit) {
  TreeGrower(profile, event, options, visit).grow();
}

CallTree build_call_tree(const Profile& profile, EventId event, const CallTreeOptions& options) {
  CallTree tree;
  if (options.min_share == 0) tree.reserve(profile.stacks.size() + profile.threads.size());
  walk_call_tree(profile, event, options, [&](const CallNode& node) { tree.push_back(node); });
  return tree;
}

}  // namespace scorch
