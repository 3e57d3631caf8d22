#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "architecture.h"
#include "scorch/elf/instruction_decoder.h"

namespace scorch::unwind {

// Works out an unwind rule for code without CFI by following its instructions. A frame pointer alone would
// silently skip the caller of any function that does not set one up.
class CodeTracer {
 public:
  // Borrows the binary.
  explicit CodeTracer(const elf::ElfFile& binary);
  // `code_at` gives the bytes from an address on, which need last only until it is called again.
  CodeTracer(Arch arch, std::function<Bytes(uint64_t)> code_at);

  // By what the code does from `pc` until it returns. It never runs on past `function_end`.
  std::optional<GeneralRule> trace_to_return(uint64_t pc, uint64_t function_end, bool after_call);
  // By what it did from its start until `pc`, for a function that never returns.
  std::optional<GeneralRule> trace_from_start(uint64_t function_start, uint64_t function_end, uint64_t pc);

  // How far above the stack pointer the frame pointer is at `pc`, if the function's code alone says.
  std::optional<uint64_t> frame_pointer_offset(uint64_t function_start, uint64_t pc);

  const Instruction& decode(uint64_t address);
  // For code that may have changed.
  void forget_code() { decoded_.clear(); }

 private:
  Arch arch_;
  std::function<Bytes(uint64_t)> code_at_;
  elf::InstructionDecoder decoder_;
  std::unordered_map<uint64_t, Instruction> decoded_;
};

}  // namespace scorch::unwind
