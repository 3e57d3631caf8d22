#pragma once

#include <linux/perf_event.h>

#include <vector>

#include "sampler.h"
#include "scorch/capture/perf_decoder.h"

namespace scorch::recorder {

// Each CPU has a ring of each kind in use, since the kernel wakes a reader by the ring, and a flood in one
// then loses nothing from another.
enum class RingKind : uint8_t {
  Tracking,  // mappings, names, forks and exits, unless a steady event carries them
  Switches,
  Steady,  // samples at a known rate
  Bursty,  // samples of events that can come by the thousand in a millisecond
};
inline constexpr size_t kRingKinds = 4;

constexpr bool tracks_tasks(RingKind kind) { return kind == RingKind::Tracking; }
constexpr bool holds_samples(RingKind kind) { return kind >= RingKind::Steady; }

// All but the segment registers on x86-64; x0 to x30, sp and pc on aarch64.
inline constexpr uint64_t kUserRegisters = kHostArch == Arch::X86_64 ? 0xff0fff : (uint64_t{1} << 33) - 1;

// An event to open on every CPU and target.
struct Source {
  perf_event_attr attr{};
  std::string name;
  RingKind ring = RingKind::Tracking;
  capture::EventRole role = capture::EventRole::Tracking;
  uint8_t event = 0;
  std::vector<int> cpus;

  bool tracks() const { return attr.mmap != 0; }
};

struct SamplingPlan {
  SamplingSummary summary;
  std::vector<Source> sources;  // the tracking one is first
  uint64_t steady_rate_hz = 0;  // on a busy CPU
  uint64_t max_rate_hz = 0;     // above it, the kernel throttles
  bool needs_cpu_time = false;  // a clock's samples can miss some of what it should add up to
};

// Tries the events on this process, and settles on what the kernel accepts. Throws NoPerfEvents or Error.
SamplingPlan plan_sampling(const RecordOptions& options);

// Shortens the stack copies where a ring would hold too few of them.
void fit_stacks_to_ring(SamplingPlan& plan, RingKind kind, uint64_t ring_bytes);

// An event that counts nothing, on the recording's clock.
perf_event_attr dummy_event();

}  // namespace scorch::recorder
