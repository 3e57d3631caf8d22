#pragma once

#include "scorch/runtimes/runtime.h"
#include "scorch/unwind/walker.h"

namespace scorch {

// Walks a stack in which the frames of binaries and of runtimes take turns. It reads no process itself.
class MixedWalker {
 public:
  explicit MixedWalker(Arch arch) : arch_(arch), walker_(arch) {}

  // The sample has registers. The frames are never empty.
  StackEnd walk(const capture::Sample& sample, const unwind::AddressSpace& space,
                std::span<runtimes::Runtime* const> runtimes);

  const runtimes::MixedStack& frames() const { return frames_; }
  // Of the last walk: the innermost address in generated code that no runtime owned, or 0.
  uint64_t unowned_pc() const { return unowned_pc_; }
  // Whether a runtime ended it, which no file could then mend.
  bool ended_in_runtime() const { return ended_in_runtime_; }

 private:
  StackEnd walk_frames(const capture::Sample& sample, const unwind::AddressSpace& space,
                       std::span<runtimes::Runtime* const> runtimes);
  std::optional<StackEnd> step_in(runtimes::Runtime& runtime, runtimes::Cursor& cursor);

  Arch arch_;
  unwind::Walker walker_;
  runtimes::MixedStack frames_;
  uint64_t unowned_pc_ = 0;
  bool ended_in_runtime_ = false;
};

}  // namespace scorch
