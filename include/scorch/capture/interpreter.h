#pragma once

#include <cstdint>

#include "scorch/runtimes/python/walk_state.h"

namespace scorch::capture {

// What a sampler needs to read an interpreter's frames in one process.
struct Interpreter {
  python_interpreter python{};

  // If the interpreter may be in the program itself: the kernel's start_code for this process, and the
  // distances from there to end_code and end_data. These tell the next process to run that program from its
  // first sample.
  uint64_t code_start = 0;
  uint32_t code_bytes = 0, image_bytes = 0;
};

}  // namespace scorch::capture
