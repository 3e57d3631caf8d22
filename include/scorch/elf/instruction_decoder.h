#pragma once

#include "scorch/base/arch.h"
#include "scorch/base/bytes.h"

struct cs_insn;

namespace scorch::elf {

// Capstone, opened for one instruction set.
class InstructionDecoder {
 public:
  enum class Detail : uint8_t { Text, Operands };

  InstructionDecoder(Arch arch, Detail detail);
  InstructionDecoder(const InstructionDecoder&) = delete;
  InstructionDecoder& operator=(const InstructionDecoder&) = delete;
  ~InstructionDecoder();

  // Null if the bytes start no instruction, or for Arch::Other. Lasts until the next call.
  const cs_insn* decode(Bytes code, uint64_t address);
  // For Capstone's own functions on an instruction.
  size_t handle() const { return handle_; }

 private:
  size_t handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

}  // namespace scorch::elf
