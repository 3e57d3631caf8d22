#pragma once

#include <optional>

#include "scorch/unwind/walker.h"

namespace scorch {

// How the outermost frames of the kernel's copy compare with the same memory now.
enum class Agreement : uint8_t {
  Differs,  // the return addresses have changed
  Unknown,  // only data has, or the frames are too near the leaf to be expected to last
  Exact,
};

// In a copy with more frames than this, the outermost are expected to outlast the moment.
inline constexpr size_t kSettledDepth = 16;

// Reads the stack of a running thread, without stopping it.
class LiveStack {
 public:
  struct Reading {
    uint64_t time_ns = 0;  // when the outermost frames were read
    Agreement agreement = Agreement::Exact;
  };

  // Goes on with a walk that ran out of `copy`, and gives nothing unless it reaches the root. `root_hint` is
  // where the root was last time, or 0.
  std::optional<Reading> read(int32_t tid, const unwind::AddressSpace& space, unwind::Walker& walker,
                              unwind::StackView copy, Registers& registers, unwind::WalkedStack& frames,
                              uint64_t root_hint);

  // Whether the frames' return addresses are still in place. Of a long run it checks the two ends.
  bool still_holds(int32_t tid, std::span<const unwind::WalkedFrame> frames);

 private:
  // Valid until the next call, and shorter than asked where the memory ends.
  unwind::StackView fetch(int32_t tid, uint64_t start, uint64_t size);
  Agreement compare(int32_t tid, unwind::StackView copy, std::span<const unwind::WalkedFrame> copied);

  std::vector<std::byte> buffer_;
  uint64_t outer_end_read_ns_ = 0;
};

}  // namespace scorch
