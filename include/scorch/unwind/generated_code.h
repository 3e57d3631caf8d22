#pragma once

#include <functional>
#include <memory>

#include "scorch/unwind/rule.h"

namespace scorch::unwind {

// Reads machine code that a runtime made, and that no table describes. Each call sees the code afresh.
class GeneratedCode {
 public:
  // Fills the whole span, or gives false.
  using Reader = std::function<bool(uint64_t address, std::span<std::byte>)>;
  GeneratedCode(Arch arch, Reader read);
  ~GeneratedCode();

  // How to leave the frame, by what the code does from `pc` until it returns.
  std::optional<GeneralRule> trace_to_return(uint64_t pc, bool after_call);

  // An instruction, by where it may lead.
  struct Move {
    uint64_t next = 0;    // 0 if it never goes on to the following one
    uint64_t target = 0;  // of a direct jump or branch
    bool is_call = false;
    bool is_return = false;
  };
  using MoveAt = std::function<Move(uint64_t address)>;
  // Lends `explore` a decoder.
  void follow(const std::function<void(const MoveAt&)>& explore);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::unwind
