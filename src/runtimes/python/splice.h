#pragma once

#include <functional>

#include "scorch/runtimes/runtime.h"

namespace scorch::runtimes::python {

struct ScriptFrame {
  capture::ChainWord word{0};
  uint64_t call = 0;  // an address in the stack frame of the native call that runs it; 0 before 3.11
};

// Puts Python's frames, innermost first, each just inside the native frame that runs it. Those beyond the end
// of the native stack go outermost. The interpreter's native frames are already marked as machinery.
void splice(const std::vector<ScriptFrame>& script,
            const std::function<bool(capture::ChainWord)>& is_eval_loop, bool is_whole, MixedStack& frames);

}  // namespace scorch::runtimes::python
