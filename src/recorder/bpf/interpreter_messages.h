#pragma once

// What the sampler tells the BPF program of interpreters. It is both C and C++.

#include "scorch/runtimes/python/walk_state.h"

#ifdef __cplusplus
namespace scorch::recorder::bpf {
#endif

enum { kMaxInterpreters = 4096 };

// Two programs of the same shape are as good as the same. If they are not, the walk finds nothing.
struct ProgramShape {
  __u32 code_bytes;
  __u32 image_bytes;
};

struct KnownInterpreter {
  struct python_interpreter python;
  __u32 is_relative;  // to the start of the program's code
  __u32 cpus;         // each lane has a walk for each
};

#ifdef __cplusplus
}  // namespace scorch::recorder::bpf
#endif
