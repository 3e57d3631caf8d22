#pragma once

#include <cstdint>
#include <string_view>

namespace scorch {

// Why a stack ended. The values are part of the file formats.
enum class StackEnd : uint8_t {
  Root,      // reached the thread's first frame
  Inferred,  // reached it, with outer frames that were read just after the sample
  Unknown,   // the source does not say: imported text, frame-pointer chains, weight without a sample
  SnapshotExhausted,
  NoMapping,
  NoUnwindInfo,
  BadRule,
  NoProgress,
  DepthLimit,
  MissingBinary,
  MarkedCut,  // imported text says that it is cut, but not why
  Count
};

constexpr bool is_complete(StackEnd end) { return end <= StackEnd::Inferred; }
constexpr bool is_cut(StackEnd end) { return end > StackEnd::Unknown; }

constexpr std::string_view describe(StackEnd end) {
  constexpr std::string_view kTexts[] = {"complete",
                                         "completed by inference",
                                         "not known",
                                         "deeper than the stack copy",
                                         "return address outside any mapping",
                                         "no unwind information",
                                         "unwind rule could not be followed",
                                         "unwinding made no progress",
                                         "depth limit reached",
                                         "binary missing or changed",
                                         "marked as cut in the imported text"};
  return kTexts[static_cast<size_t>(end)];
}

}  // namespace scorch
