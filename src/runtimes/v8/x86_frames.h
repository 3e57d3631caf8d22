#pragma once

#include "heap.h"

// What V8's compilers emit for x86-64 where a frame is built or taken down.
namespace scorch::runtimes::v8 {

// How far into code its frame is complete.
uint64_t prologue_bytes(const Heap& heap, uint64_t start, bool is_baseline);

// Whether the code at `pc` is about to make its frame, or has left it and is about to return.
bool is_between_frames(const Heap& heap, uint64_t pc);

bool follows_call(const Heap& heap, uint64_t pc);

}  // namespace scorch::runtimes::v8
