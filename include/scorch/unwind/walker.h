#pragma once

#include <memory>
#include <span>
#include <vector>

#include "scorch/unwind/address_space.h"

namespace scorch::unwind {

struct WalkedFrame {
  Site* site = nullptr;
  uint64_t pc = 0;
  uint64_t return_slot = 0;  // the stack address that `pc` was read from, or 0
};
using WalkedStack = std::vector<WalkedFrame>;  // leaf first

inline constexpr size_t kMaxStackDepth = 250'000;

// Walks stacks with the modules' rules.
class Walker {
 public:
  explicit Walker(Arch arch);

  // Appends frames. If `frames` is not empty, goes on from its last frame, whose registers are given. The
  // registers are left as those of the last frame, so that a walk can resume with more memory.
  StackEnd walk(const AddressSpace& space, Registers& registers, StackView stack, WalkedStack& frames);

  // Appends frames for addresses found by other means, up to the first that is not mapped. Gives Root,
  // NoMapping or Unknown.
  StackEnd follow(const AddressSpace& space, std::span<const uint64_t> chain, WalkedStack& frames);

 private:
  Site* site_at(const AddressSpace& space, uint64_t pc, bool is_return_address);
  Step step_without_red_zone(const AddressSpace& space, const Rule& rule, Registers& registers,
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
