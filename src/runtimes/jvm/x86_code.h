#pragma once

#include "code_cache.h"

// What HotSpot's generators emit for x86-64 where a frame is built or taken down. All of these may throw.
namespace scorch::runtimes::jvm {

bool follows_call_instruction(const TargetReader& memory, uint64_t pc);

// How much of a compiled method's frame is on the stack at an address that is no safepoint.
FrameState frame_state_at(const TargetReader& memory, const Blob& blob, uint64_t pc);

// A routine by which the interpreter enters a method.
struct MethodEntry {
  uint64_t begin = 0, end = 0;
  uint64_t framed = 0;  // from here on rbp is the method's own; `end` if it makes no frame
};
std::vector<MethodEntry> read_method_entries(const TargetReader& memory, const Layout& layout);

}  // namespace scorch::runtimes::jvm
