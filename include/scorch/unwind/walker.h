#pragma once

#include <memory>
#include <span>
#include <vector>

#include "scorch/unwind/address_space.h"

namespace scorch::unwind {

struct WalkedFrame {
  Site* site = nullptr;
  uint64_t pc = 0;
};
using WalkedStack = std::vector<WalkedFrame>;  // leaf first

inline constexpr size_t kMaxStackDepth = 250'000;
// Leaf functions, signal stacks and coroutines all step without moving up the stack, but not for ever.
inline constexpr int kMaxSidewaysSteps = 32;

// Calls `take_step` until it gives an end, or the walk is too deep or gets nowhere. Each step adds to
// `frames`, and leaves the caller's stack pointer in `sp`.
template <class Frames, class TakeStep>
[[gnu::always_inline]] inline StackEnd step_to_end(const Frames& frames, const uint64_t& sp,
                                                   TakeStep take_step) {
  for (int sideways_steps_left = kMaxSidewaysSteps; frames.size() < kMaxStackDepth;) {
    const uint64_t callee_sp = sp;
    if (const std::optional<StackEnd> end = take_step()) return *end;
    if (sp <= callee_sp && --sideways_steps_left == 0) return StackEnd::NoProgress;
  }
  return StackEnd::DepthLimit;
}

// Walks stacks with the modules' rules.
class Walker {
 public:
  explicit Walker(Arch arch);

  // Null if nothing is mapped there.
  Site* site(const AddressSpace& space, uint64_t pc, bool is_return_address);

  struct Advance {
    std::optional<StackEnd> end;
    Site* caller = nullptr;  // without an end, null means that it is outside all mappings
  };
  // Turns the registers of a frame at `site` into its caller's.
  Advance advance(const AddressSpace& space, const Site& site, Registers& registers, StackView stack);

  // Appends the frames from the registers' to the root.
  StackEnd walk(const AddressSpace& space, Registers& registers, StackView stack, WalkedStack& frames);

  // Appends frames for addresses found by other means, up to the first that is not mapped. Gives Root,
  // NoMapping or Unknown.
  StackEnd follow(const AddressSpace& space, std::span<const uint64_t> chain, WalkedStack& frames);

 private:
  Site* site_at(const AddressSpace& space, uint64_t pc, bool is_return_address);
  Advance advance_inline(const AddressSpace& space, const Site& site, Registers& registers, StackView stack);
  std::optional<Step> step_otherwise(const AddressSpace& space, const Rule& rule, Registers& registers,
                                     StackView stack);
  Step step_without_frame_pointer(const AddressSpace& space, const Site& site, Registers& registers,
                                  StackView stack);

  struct CachedSite {
    uint64_t pc = 0;
    uint64_t context = 0;
    Site* site = nullptr;
  };
  Arch arch_;
  std::vector<CachedSite> cache_;
};

// The same walk by libunwind's remote API, from .eh_frame alone. It handles only this machine's architecture.
class LibunwindWalker {
 public:
  LibunwindWalker();
  ~LibunwindWalker();

  // Gives each frame's pc, leaf first.
  StackEnd walk(const AddressSpace& space, const Registers& registers, StackView stack,
                std::vector<uint64_t>& chain);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::unwind
