#pragma once

// The capture file's constants. docs/capture-format.md describes the layout.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "scorch/capture/chain.h"

namespace scorch::capture {

inline constexpr std::string_view kCaptureMagic = "SCORCHCP";
inline constexpr uint32_t kCaptureVersion = 2;

// The writer ends a frame once it, or the history that reading it takes, reaches the first figure.
// The reader refuses the second.
inline constexpr size_t kFrameBytes = size_t{4} << 20, kMaxFrameBytes = size_t{32} << 20;
inline constexpr size_t kHistoryBytes = size_t{32} << 20, kMaxHistoryBytes = size_t{64} << 20;

inline constexpr size_t kMaxStackBytes = kMaxStoredStackBytes;
inline constexpr size_t kMaxChainLength = size_t{1} << 20;

}  // namespace scorch::capture
