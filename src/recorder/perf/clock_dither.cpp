#include "clock_dither.h"

#include <cmath>
#include <numbers>

#include "scorch/base/clock.h"

namespace scorch::recorder {
namespace {

// One sample in this many is surplus. The golden ratio is the number that fractions approach most slowly.
constexpr double kSamplesPerDrop = 12 + std::numbers::phi;

// The finalizer of SplitMix64.
uint64_t scrambled(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace

ClockDither::ClockDither(SamplingPlan& plan, uint64_t max_rate_hz) : paces_(plan.summary.events.size()) {
  for (Source& source : plan.sources) {
    if (source.ring != RingKind::Steady) continue;
    perf_event_attr& attr = source.attr;
    Pace pace{attr.freq ? kNsPerSecond / attr.sample_freq : attr.sample_period, 0, capture::is_clock(attr)};
    pace.kernel_ns =
        pace.asked_ns - static_cast<uint64_t>(static_cast<double>(pace.asked_ns) / kSamplesPerDrop);
    if (pace.kernel_ns <= kNsPerSecond / max_rate_hz) continue;
    if (pace.is_clock) {
      attr.freq = 0;
      attr.sample_period = pace.kernel_ns;
    } else {
      attr.sample_freq = kNsPerSecond / pace.kernel_ns;
      pace.kernel_ns = kNsPerSecond / attr.sample_freq;
    }
    if (pace.kernel_ns < pace.asked_ns) paces_[source.event] = pace;
  }
}

// Time is cut into blocks, each with a gap of one kernel period at a random place. A busy thread thus loses
// exactly one sample a block, and its total has none of the noise that a coin for each sample would add.
bool ClockDither::keeps(uint8_t event, uint64_t time_ns) const {
  if (event >= paces_.size() || paces_[event].kernel_ns == 0) return true;
  const auto [asked_ns, kernel_ns, is_clock] = paces_[event];
  const double periods = static_cast<double>(asked_ns) / static_cast<double>(asked_ns - kernel_ns);
  const auto block_ns = static_cast<uint64_t>(std::min(periods * static_cast<double>(kernel_ns), 0x1p62));
  return (time_ns % block_ns + scrambled(time_ns / block_ns) % block_ns) % block_ns >= kernel_ns;
}

uint64_t ClockDither::weight(uint8_t event, uint64_t period) const {
  if (event >= paces_.size() || paces_[event].kernel_ns == 0) return period;
  const auto [asked_ns, kernel_ns, is_clock] = paces_[event];
  if (is_clock) return asked_ns;
  return static_cast<uint64_t>(std::llround(static_cast<double>(period) * static_cast<double>(asked_ns) /
                                            static_cast<double>(kernel_ns)));
}

}  // namespace scorch::recorder
