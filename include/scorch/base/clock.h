#pragma once

#include <cstdint>
#include <ctime>

namespace scorch {

inline constexpr uint64_t kNsPerSecond = 1'000'000'000;

inline uint64_t to_ns(const timespec& time) {
  return static_cast<uint64_t>(time.tv_sec) * kNsPerSecond + static_cast<uint64_t>(time.tv_nsec);
}

inline uint64_t now_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return to_ns(time);
}

}  // namespace scorch
