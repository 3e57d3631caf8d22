#pragma once

#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// Visits depth first the stacks that `wanted` accepts, whose callers it must accept too. Calls enter(stack)
// before the stacks that extend one, and leave(stack) after them.
template <class Wanted, class Enter, class Leave>
void walk_stacks(const Profile& profile, Wanted wanted, Enter enter, Leave leave) {
  struct Links {
    StackId first_callee, sibling;
  };
  Table<StackId, Links> links(profile.stacks.size());
  for (size_t index = profile.stacks.size() - 1; index > 0; --index) {
    const auto stack = static_cast<StackId>(index);
    if (!wanted(stack)) continue;
    StackId& first = links[profile.stacks[stack].caller].first_callee;
    links[stack].sibling = first;
    first = stack;
  }
  for (StackId stack = links[StackId::Empty].first_callee; stack != StackId::Empty;) {
    enter(stack);
    StackId next = links[stack].first_callee;
    for (; next == StackId::Empty && stack != StackId::Empty; stack = profile.stacks[stack].caller) {
      leave(stack);
      next = links[stack].sibling;
    }
    stack = next;
  }
}

}  // namespace scorch
