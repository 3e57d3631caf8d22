#pragma once

#include <cstdint>
#include <string_view>

namespace scorch {

// What a thread waited for. The values are part of the file formats.
enum class WaitKind : uint8_t { Other, Lock, Sleep, Disk, Network, Pipe, Poll, Child, Preempted, Count };

constexpr std::string_view describe(WaitKind kind) {
  constexpr std::string_view kTexts[] = {"other", "lock", "sleep", "disk",     "network",
                                         "pipe",  "poll", "child", "preempted"};
  return kTexts[static_cast<size_t>(kind)];
}

}  // namespace scorch
