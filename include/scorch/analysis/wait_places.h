#pragma once

#include "scorch/profile/profile.h"

namespace scorch {

// What a stack says of a wait that happened in it.
struct WaitPlace {
  StackId place{};  // the part of the stack that ends in the user's code, or in the nearest thing to it
  bool is_in_program = false;
  WaitKind kind = WaitKind::Other;
  bool wants_lock = false;  // as opposed to waiting for work, which a condition variable may also be
};

Table<StackId, WaitPlace> find_wait_places(const Profile& profile);

}  // namespace scorch
