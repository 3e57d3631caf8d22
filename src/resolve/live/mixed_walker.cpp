#include "mixed_walker.h"

#include "../chain_word.h"
#include "scorch/base/error.h"

namespace scorch {
namespace {

using capture::ChainWord;

runtimes::Runtime* owner_of(std::span<runtimes::Runtime* const> runtimes, uint64_t pc,
                            const unwind::Site* site) {
  for (runtimes::Runtime* runtime : runtimes) {
    if (runtime->owns(pc, site != nullptr && !site->module->is_jit())) return runtime;
  }
  return nullptr;
}

}  // namespace

std::optional<StackEnd> MixedWalker::step_in(runtimes::Runtime& runtime, runtimes::Cursor& cursor) {
  const ChainWord own = ChainWord::native(cursor.registers.value[pc_register(arch_)], !cursor.interrupted);
  const uint64_t sp = cursor.registers.value[sp_register(arch_)];
  const size_t depth = frames_.size();
  std::optional<StackEnd> end;
  try {
    end = runtime.step(cursor, frames_);
  } catch (const Error&) {
    end = StackEnd::NoUnwindInfo;
  }
  cursor.interrupted = false;
  ended_in_runtime_ = end.has_value();
  if (end && is_cut(*end) && frames_.size() == depth) frames_.push_back({own});
  for (size_t added = depth; added < frames_.size(); ++added) frames_[added].sp = sp;
  return end;
}

StackEnd MixedWalker::walk_frames(const capture::Sample& sample, const unwind::AddressSpace& space,
                                  std::span<runtimes::Runtime* const> runtimes) {
  runtimes::Cursor cursor{*sample.registers};
  const uint64_t& pc = cursor.registers.value[pc_register(arch_)];
  const uint64_t& sp = cursor.registers.value[sp_register(arch_)];
  const unwind::StackView outer{sample.outer_stack_address, sample.outer_stack};
  cursor.stack = {sp, sample.stack};
  const unwind::Site* site = walker_.site(space, pc, false);
  bool in_chain = false;
  return unwind::step_to_end(
      frames_, sp, [&]() __attribute__((always_inline))->std::optional<StackEnd> {
        if (runtimes::Runtime* runtime = owner_of(runtimes, pc, site)) {
          if (const auto end = step_in(*runtime, cursor)) return *end;
          site = walker_.site(space, pc, true);
          return std::nullopt;
        }
        if (site == nullptr) return StackEnd::NoMapping;
        frames_.push_back({word_for(*site, pc), sp});
        if (unowned_pc_ == 0 && site->module->is_jit()) unowned_pc_ = pc;
        // A chain of frame pointers through generated code ends in a null one, as Erlang's processes' do.
        if (in_chain && site->module->is_jit() && cursor.registers.value[fp_register(arch_)] == 0)
          return StackEnd::Root;
        in_chain = site->module->is_jit() && runtimes.empty();
        const unwind::Walker::Advance next = walker_.advance(space, *site, cursor.registers, cursor.stack);
        if (next.end) return *next.end;
        cursor.interrupted = site->rule.interrupted_caller;
        site = next.caller;
        if (cursor.interrupted && outer.has_word(sp)) cursor.stack = outer;
        return std::nullopt;
      });
}

StackEnd MixedWalker::walk(const capture::Sample& sample, const unwind::AddressSpace& space,
                           std::span<runtimes::Runtime* const> runtimes) {
  frames_.clear();
  unowned_pc_ = 0;
  ended_in_runtime_ = false;
  for (runtimes::Runtime* runtime : runtimes) {
    try {
      runtime->begin(sample);
    } catch (const Error&) {
      // Its steps will fail too, and cut the stack where they do.
    }
  }
  StackEnd end = walk_frames(sample, space, runtimes);
  if (frames_.empty())
    frames_.push_back({ChainWord::native(sample.registers->value[pc_register(arch_)], false)});
  for (runtimes::Runtime* runtime : runtimes) {
    try {
      runtime->finish(sample, frames_, end);
    } catch (const Error&) {
      // The sample keeps its native frames.
    }
  }
  return end;
}

}  // namespace scorch
