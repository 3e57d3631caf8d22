#include "live/mixed_walker.h"

#include <gmock/gmock.h>

#include "scorch/base/error.h"

namespace scorch {
namespace {

using capture::ChainWord;
using testing::ElementsAre;

constexpr uint64_t kCode = 0x4000, kOwned = 0x4800, kStack = 0x9000;
constexpr unsigned kFramePointer = 6;

// Each of its frames is a function's id, then the return address. An id of 0 is the root.
class PairRuntime final : public runtimes::Runtime {
 public:
  bool owns(uint64_t pc, bool) override { return pc >= kOwned; }
  std::optional<StackEnd> step(runtimes::Cursor& cursor, runtimes::MixedStack& frames) override {
    const uint64_t sp = cursor.registers.value[sp_register(Arch::X86_64)];
    if (!cursor.stack.has_word(sp + 8)) throw Error("out of memory to read");
    if (cursor.stack.word(sp) == 0) return StackEnd::Root;
    frames.push_back({ChainWord::script(static_cast<uint32_t>(cursor.stack.word(sp)), 1, false)});
    cursor.registers.set(pc_register(Arch::X86_64), cursor.stack.word(sp + 8));
    cursor.registers.set(sp_register(Arch::X86_64), sp + 16);
    return std::nullopt;
  }
};

class MixedWalk : public testing::Test {
 protected:
  MixedWalk() { space.map({kCode, kCode + 0x1000, kCode, &generated}); }

  // Gives each frame's function or address.
  std::vector<uint64_t> walk(uint64_t frame_pointer, const std::vector<uint64_t>& stack,
                             const std::vector<runtimes::Runtime*>& runtimes) {
    Registers registers;
    registers.set(pc_register(Arch::X86_64), kCode);
    registers.set(sp_register(Arch::X86_64), kStack);
    registers.set(kFramePointer, frame_pointer);
    end = walker.walk({.registers = &registers, .stack = std::as_bytes(std::span{stack})}, space, runtimes);
    std::vector<uint64_t> frames;
    for (const runtimes::MixedFrame& frame : walker.frames())
      frames.push_back(frame.word.is_script() ? frame.word.function() : frame.word.pc());
    return frames;
  }

  unwind::Module generated{Arch::X86_64};
  unwind::AddressSpace space;
  MixedWalker walker{Arch::X86_64};
  PairRuntime runtime;
  StackEnd end{};
};

TEST_F(MixedWalk, TakesTurnsWithARuntime) {
  EXPECT_THAT(walk(kStack, {kStack + 32, kOwned, 7, kCode + 8, 0, kOwned, 8, kOwned, 0, 0}, {&runtime}),
              ElementsAre(kCode, 7, kCode + 8, 8));
  EXPECT_EQ(end, StackEnd::Root);
}

TEST_F(MixedWalk, ARuntimesErrorCutsTheStackAtItsFrame) {
  EXPECT_THAT(walk(kStack, {0, kOwned, 7, kOwned + 8}, {&runtime}), ElementsAre(kCode, 7, kOwned + 8));
  EXPECT_EQ(end, StackEnd::NoUnwindInfo);
}

TEST_F(MixedWalk, ANullFramePointerIsARootOnlyAtTheEndOfAChain) {
  EXPECT_THAT(walk(kStack, {0, kCode + 8}, {}), ElementsAre(kCode, kCode + 8));
  EXPECT_EQ(end, StackEnd::Root);
  EXPECT_THAT(walk(0, {0, kCode + 8}, {}), ElementsAre(kCode));
  EXPECT_TRUE(is_cut(end));
}

}  // namespace
}  // namespace scorch
