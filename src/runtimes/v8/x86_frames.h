#pragma once

#include "heap.h"

// What V8's compilers emit for x86-64 where a frame is built or taken down.
namespace scorch::runtimes::v8 {

// How far into code its frame is complete.
uint64_t prologue_bytes(const Heap& heap, uint64_t start, bool is_baseline);

// The last samples are walked after their process has gone, so this remembers the instructions that it has
// read. It gives no answer about those that it never could.
class Instructions {
 public:
  explicit Instructions(const Heap& heap) : heap_(heap) {}

  // Whether the code at `pc` is about to make its frame, or has left it and is about to return.
  std::optional<bool> is_between_frames(uint64_t pc);
  std::optional<bool> follows_call(uint64_t pc);

 private:
  using Window = std::array<uint8_t, 32>;
  std::optional<Window> read(uint64_t address);

  const Heap& heap_;
  absl::flat_hash_map<uint64_t, Window> windows_;
};

}  // namespace scorch::runtimes::v8
