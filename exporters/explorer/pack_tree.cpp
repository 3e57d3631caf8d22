#include <algorithm>
#include <utility>

#include "page_data.h"
#include "scorch/base/bytes.h"

namespace scorch::exporters {
namespace {

// A node of the page's tree is a set of stacks that differ only in addresses, or in which profile has them.
// Sorting their callees by site gives its children, so the tree comes out in preorder with no hashing.
class TreePacker {
 public:
  explicit TreePacker(std::span<PageRun> runs) : runs_(runs), links_(runs.size()) {
    for (uint32_t run = 0; run < runs.size(); ++run) {
      link_callees(run);
      runs[run].slot_of.resize(runs[run].use.size());
      members_.push_back({0, run, StackId::Empty});
    }
  }

  std::string pack() && {
    for (pending_.push_back({0, 0}); !pending_.empty();) {
      const Pending next = pending_.back();
      pending_.pop_back();
      add_node(next);
    }
    std::string bytes;
    append_varint(bytes, nodes_);
    append_varint(bytes, slots_);
    return bytes + shapes_ + sites_;
  }

 private:
  struct Links {
    StackId first_callee{};
    StackId sibling{};
    uint32_t site = 0;
  };
  struct Member {
    uint32_t site;
    uint32_t run;
    StackId stack;
  };
  // A set that is not yet a node: members_ from `begin` on.
  struct Pending {
    size_t begin;
    uint32_t depth;
  };

  void link_callees(size_t number) {
    const PageRun& run = runs_[number];
    auto& links = links_[number];
    links.resize(run.use.size());
    for (size_t index = 1; index < links.size(); ++index) {
      const auto stack = static_cast<StackId>(index);
      if (run.use[stack] == kUnusedStack) continue;
      const auto [caller, frame] = run.profile->stacks[stack];
      links[stack].site = run.site_of[frame];
      links[stack].sibling = std::exchange(links[caller].first_callee, stack);
    }
  }

  void add_node(Pending set) {
    bool has_slot = set.depth == 0;
    for (const auto [site, run, stack] : std::span(members_).subspan(set.begin)) {
      const auto& links = links_[run];
      if (runs_[run].use[stack] == kWholeStack) {
        runs_[run].slot_of[stack] = slots_;
        has_slot = true;
      }
      for (StackId callee = links[stack].first_callee; callee != StackId::Empty;
           callee = links[callee].sibling) {
        callees_.push_back({links[callee].site, run, callee});
      }
    }
    append_varint(shapes_, 2 * uint64_t{next_depth_ - set.depth} + (has_slot ? 1 : 0));
    append_varint(sites_, members_[set.begin].site);
    next_depth_ = set.depth + 1;
    ++nodes_;
    slots_ += has_slot ? 1 : 0;

    // Last site first, since the queue is a stack.
    members_.resize(set.begin);
    if (callees_.size() > 1)
      std::sort(callees_.begin(), callees_.end(),
                [](const Member& a, const Member& b) { return a.site > b.site; });
    for (size_t index = 0; index < callees_.size(); ++index) {
      if (index == 0 || callees_[index].site != callees_[index - 1].site)
        pending_.push_back({members_.size(), next_depth_});
      members_.push_back(callees_[index]);
    }
    callees_.clear();
  }

  std::span<PageRun> runs_;
  std::vector<Table<StackId, Links>> links_;
  std::vector<Member> members_, callees_;
  std::vector<Pending> pending_;
  std::string shapes_, sites_;
  uint32_t nodes_ = 0, slots_ = 0, next_depth_ = 0;
};

}  // namespace

size_t find_used_stacks(PageRun& run) {
  const Profile& profile = *run.profile;
  run.use.assign(profile.stacks.size(), kUnusedStack);
  for (const Sample& row : run.rows) run.use[row.stack] = kWholeStack;
  for (const Wakeup& wakeup : run.wakeups) run.use[wakeup.stack] = kWholeStack;
  size_t used = 0;
  for (size_t stack = run.use.size() - 1; stack > 0; --stack) {
    if (run.use.at(stack) == kUnusedStack) continue;
    uint8_t& caller = run.use[profile.stacks.at(stack).caller];
    caller = std::max<uint8_t>(caller, kCallerStack);
    ++used;
  }
  return used;
}

std::string pack_tree(std::span<PageRun> runs) { return TreePacker(runs).pack(); }

}  // namespace scorch::exporters
