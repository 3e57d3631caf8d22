#pragma once

#include "process_table.h"
#include "scorch/unwind/walker.h"

namespace scorch {

// The user part of a sample's stack.
struct UserStack {
  unwind::WalkedStack frames;
  size_t first_inferred = SIZE_MAX;
  std::optional<uint64_t> unmapped_leaf;  // where the thread was, when there are no frames to say so
  StackEnd end = StackEnd::Unknown;
};

// Unwinds a sample by whatever it holds: a stack copy, a chain of addresses, or both.
class SampleUnwinder {
 public:
  SampleUnwinder(const capture::Session& session, UnwinderKind kind);

  // The result lasts until the next call.
  const UserStack& unwind(const capture::Sample& sample, Process& process);

 private:
  StackEnd unwind_copy(const capture::Sample& sample, const Process& process);
  StackEnd unwind_by_libunwind(const capture::Sample& sample, const Process& process, StackEnd our_end);
  StackEnd follow_chain(const capture::Sample& sample, const Process& process);

  Arch arch_;
  bool has_whole_kernel_chains_;
  unwind::Walker walker_;
  std::optional<unwind::LibunwindWalker> libunwind_;
  UserStack stack_;
};

}  // namespace scorch
