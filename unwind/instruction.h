#pragma once

#include <cstdint>
#include <vector>

struct cs_insn;

namespace scorch::unwind {

// What an instruction does to the general registers and the stack, in DWARF register numbers.
struct Effect {
  enum class Kind : uint8_t {
    Set,      // target = base + offset
    Load,     // target = [base + offset]
    Store,    // [base + offset] = target
    Clobber,  // target = something unknown
  };
  static constexpr uint8_t kNoRegister = 0xff;

  Kind kind = Kind::Clobber;
  uint8_t target = kNoRegister;
  uint8_t base = kNoRegister;
  int64_t offset = 0;
};

struct Instruction {
  enum class Flow : uint8_t {
    Next,
    Call,
    Jump,
    Branch,  // to `destination` or to the next
    Return,  // its effects set the pc; a jump through the GOT counts, since its target returns for it
    Lost,    // an indirect jump, a trap, or bytes that do not decode
  };
  Flow flow = Flow::Next;
  uint8_t size = 0;
  uint64_t destination = 0;
  std::vector<Effect> effects;
};

}  // namespace scorch::unwind
