#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// 1 for each stack that has a function whose name is marked.
Table<StackId, uint8_t> stacks_with(const Profile& profile, const Table<StringId, uint8_t>& marked_names);

// One event's weight on each stack, ready to be added up by any key.
class StackWeights {
 public:
  static constexpr uint32_t kNoKey = UINT32_MAX;

  struct Sum {
    uint64_t self = 0;
    uint64_t total = 0;
    uint64_t heaviest_total = 0;
    StackId heaviest{};
  };

  // With `through`, only the samples that have that function on their stack count.
  StackWeights(const Profile& profile, EventId event, std::optional<StringId> through = std::nullopt);

  // Of the samples that end at the stack, and of those that pass through it or end there.
  uint64_t total(StackId stack) const { return nodes_[stack].total; }
  uint64_t self(StackId stack) const {
    uint64_t self = total(stack);
    for (StackId callee = nodes_[stack].first_callee; callee != StackId::Empty;
         callee = nodes_[callee].sibling) {
      self -= total(callee);
    }
    return self;
  }

  // key_of(stack) is below `keys`, or kNoKey. A sample adds to a key's total once, at its outermost frame.
  template <class KeyOf>
  std::vector<Sum> sum_by(size_t keys, KeyOf key_of) const {
    struct Open {
      StackId sibling;
      uint32_t key;
    };
    std::vector<Sum> sums(keys + 1);
    std::vector<uint32_t> times_open(keys + 1);
    std::vector<Open> path{{StackId::Empty, static_cast<uint32_t>(keys)}};
    for (StackId stack = nodes_[StackId::Empty].first_callee; stack != StackId::Empty;) {
      const Node& node = nodes_[stack];
      __builtin_prefetch(&nodes_[node.sibling]);
      const uint32_t key = std::min(static_cast<uint32_t>(key_of(stack)), static_cast<uint32_t>(keys));
      Sum& sum = sums[key];
      sums[path.back().key].self -= node.total;
      sum.self += node.total;
      if (times_open[key]++ == 0) sum.total += node.total;
      if (node.total > sum.heaviest_total) sum.heaviest_total = node.total, sum.heaviest = stack;
      path.push_back({node.sibling, key});
      for (stack = node.first_callee; stack == StackId::Empty && path.size() > 1; path.pop_back()) {
        --times_open[path.back().key];
        stack = path.back().sibling;
      }
    }
    sums.pop_back();
    return sums;
  }

 private:
  // Only stacks that have weight are linked.
  struct Node {
    uint64_t total = 0;
    StackId first_callee{};
    StackId sibling{};
  };
  Table<StackId, Node> nodes_;
};

}  // namespace scorch
