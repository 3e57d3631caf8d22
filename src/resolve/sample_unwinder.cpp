#include "sample_unwinder.h"

#include "scorch/base/error.h"

namespace scorch {

SampleUnwinder::SampleUnwinder(const capture::Session& session, UnwinderKind kind)
    : arch_(session.arch), has_whole_kernel_chains_(!session.imported), walker_(arch_) {
  if (kind != UnwinderKind::Libunwind) return;
  if (arch_ != kHostArch) fail("libunwind cannot unwind another architecture's stacks\nleave out --unwinder");
  libunwind_.emplace();
}

const UserStack& SampleUnwinder::unwind(const capture::Sample& sample, Process& process) {
  stack_.frames.clear();
  stack_.first_inferred = SIZE_MAX;
  stack_.unmapped_leaf.reset();
  const bool in_kernel = !sample.kernel_chain.empty();
  if (sample.registers != nullptr && arch_ != Arch::Other) {
    has_whole_kernel_chains_ = true;
    const uint64_t pc = sample.registers->value[pc_register(arch_)];
    if (process.is_between_programs(sample, arch_)) {
      stack_.end = StackEnd::Root;
      return stack_;
    }
    stack_.end = unwind_copy(sample, process);
    if (stack_.frames.empty()) stack_.unmapped_leaf = pc;
  } else if (!sample.user_chain.empty()) {
    stack_.end = follow_chain(sample, process);
    if (stack_.frames.empty()) stack_.unmapped_leaf = sample.user_chain.front();
  } else {
    // A kernel thread, or a task that has already let go of its memory.
    stack_.end = in_kernel && has_whole_kernel_chains_ ? StackEnd::Root : StackEnd::Unknown;
    if (!in_kernel) stack_.unmapped_leaf = 0;
  }
  return stack_;
}

StackEnd SampleUnwinder::unwind_copy(const capture::Sample& sample, const Process& process) {
  Registers registers = *sample.registers;
  StackEnd end = walker_.walk(process.space, registers, {registers.value[sp_register(arch_)], sample.stack},
                              stack_.frames);
  if (libunwind_) end = unwind_by_libunwind(sample, process, end);
  if (end != StackEnd::SnapshotExhausted || sample.chain_end != StackEnd::Inferred) return end;
  stack_.first_inferred = stack_.frames.size();
  return walker_.follow(process.space, sample.user_chain, stack_.frames) == StackEnd::NoMapping
             ? StackEnd::NoMapping
             : StackEnd::Inferred;
}

StackEnd SampleUnwinder::unwind_by_libunwind(const capture::Sample& sample, const Process& process,
                                             StackEnd our_end) {
  std::vector<uint64_t> chain;
  const unwind::StackView copy{sample.registers->value[sp_register(arch_)], sample.stack};
  const StackEnd end = libunwind_->walk(process.space, *sample.registers, copy, chain);
  // The inferred frames follow on from where our own walk ran out, so they fit only the same stop.
  const bool stopped_alike = our_end == end && chain.size() == stack_.frames.size();
  stack_.frames.clear();
  walker_.follow(process.space, chain, stack_.frames);
  return end == StackEnd::SnapshotExhausted && !sample.user_chain.empty() && !stopped_alike
             ? StackEnd::BadRule
             : end;
}

StackEnd SampleUnwinder::follow_chain(const capture::Sample& sample, const Process& process) {
  constexpr size_t kKernelChainLimit = 127;
  const StackEnd end = walker_.follow(process.space, sample.user_chain, stack_.frames);
  if (end == StackEnd::NoMapping && sample.user_chain.size() == 1) return StackEnd::Unknown;
  return end == StackEnd::Unknown &&
                 sample.user_chain.size() + sample.kernel_chain.size() == kKernelChainLimit
             ? StackEnd::DepthLimit
             : end;
}

}  // namespace scorch
