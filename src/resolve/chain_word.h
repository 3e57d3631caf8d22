#pragma once

#include "scorch/capture/chain.h"
#include "scorch/unwind/module.h"

namespace scorch {

// A site lies at its pc, or one byte back, inside the call. Loading moves code by whole pages.
inline capture::ChainWord word_for(const unwind::Site& site, uint64_t pc) {
  return capture::ChainWord::native(pc, ((site.address ^ pc) & 1) != 0);
}

}  // namespace scorch
