#pragma once

#include "program.h"
#include "scorch/capture/stack_requests.h"

namespace scorch::recorder::bpf {

// Tells the program of each interpreter as soon as the live unwinder has found it, on that one's thread.
class InterpreterRelay {
 public:
  // Both are borrowed. Only the first `lanes` will be used.
  InterpreterRelay(capture::StackRequests& requests, Program& program, uint32_t lanes);
  InterpreterRelay(const InterpreterRelay&) = delete;
  InterpreterRelay& operator=(const InterpreterRelay&) = delete;
  ~InterpreterRelay();

 private:
  void add(int32_t pid, const capture::Interpreter& interpreter);

  capture::StackRequests& requests_;
  Program& program_;
  uint32_t lanes_;
  UniqueFd walks_;
};

}  // namespace scorch::recorder::bpf
