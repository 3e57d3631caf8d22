#include "rings.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "proc.h"
#include "scorch/base/clock.h"
#include "scorch/perf/open.h"
#include "scorch/recorder/diagnosis.h"

namespace scorch::recorder {
namespace {

constexpr uint64_t kKb = 1024, kMb = 1024 * kKb;
constexpr uint64_t kTrackingBytes = 512 * kKb, kSwitchesBytes = 512 * kKb;
constexpr uint64_t kLeastSampleBytes = kMb, kMostSampleBytes = 32 * kMb;
constexpr uint64_t kMostBytesOfAKind = 512 * kMb;  // over all CPUs
constexpr uint64_t kFillsPerSecond = 8;            // so the drainer may stall for over 100 ms
constexpr uint64_t kSampleBytesBesideStack = 1200;

uint64_t page_bytes() { return static_cast<uint64_t>(::getpagesize()); }
size_t index_of(RingKind kind) { return static_cast<size_t>(kind); }

uint64_t steady_bytes_per_second(const SamplingPlan& plan) {
  uint64_t stack_bytes = 0;
  for (const Source& source : plan.sources) {
    if (source.ring == RingKind::Steady)
      stack_bytes = std::max<uint64_t>(stack_bytes, source.attr.sample_stack_user);
  }
  // A sample takes the room of a whole stack copy, however little of it is used.
  return std::max<uint64_t>(plan.steady_rate_hz, 1) *
         std::min(stack_bytes + kSampleBytesBesideStack, 64 * kKb);
}

RingSizes wanted_sizes(const SamplingPlan& plan, uint64_t asked_bytes, size_t cpus) {
  const uint64_t most =
      std::clamp(std::bit_floor(kMostBytesOfAKind / cpus), kLeastSampleBytes, kMostSampleBytes);
  const uint64_t steady =
      std::clamp(std::bit_ceil(steady_bytes_per_second(plan) / kFillsPerSecond), kLeastSampleBytes, most);
  const uint64_t asked = std::bit_ceil(std::max(asked_bytes, page_bytes()));
  const RingSizes by_kind{kTrackingBytes, kSwitchesBytes, asked_bytes != 0 ? asked : steady,
                          asked_bytes != 0 ? asked : most};
  RingSizes sizes{};
  for (const Source& source : plan.sources) sizes[index_of(source.ring)] = by_kind[index_of(source.ring)];
  return sizes;
}

uint64_t locked_bytes(const RingSizes& sizes) {
  uint64_t total = 0;
  for (const uint64_t size : sizes) total += size == 0 ? 0 : size + page_bytes();
  return total;
}

// Empty when the kernel will not lock that much.
std::vector<Ring> try_to_map(const SamplingPlan& plan, const RingSizes& sizes) {
  std::vector<Ring> rings;
  for (const Source& source : plan.sources) {
    const uint64_t size = sizes[index_of(source.ring)];
    perf_event_attr attr = dummy_event();
    attr.watermark = 1;
    attr.wakeup_watermark = static_cast<uint32_t>(size / 4);
    for (const int cpu : source.cpus) {
      const auto is_it = [&](const Ring& ring) { return ring.kind == source.ring && ring.cpu == cpu; };
      if (std::any_of(rings.begin(), rings.end(), is_it)) continue;
      UniqueFd fd = perf::open_event(attr, 0, cpu);
      if (!fd) throw Error(explain({errno, source.name}));
      void* address = ::mmap(nullptr, page_bytes() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
      if (address == MAP_FAILED && (errno == EPERM || errno == ENOMEM)) return {};
      if (address == MAP_FAILED) fail_errno("cannot map a ring on CPU {}", cpu);
      rings.push_back({source.ring, cpu, std::move(fd), {address, page_bytes() + size}});
    }
  }
  return rings;
}

}  // namespace

perf::RingReader Ring::reader() const {
  return {*reinterpret_cast<perf_event_mmap_page*>(region.bytes().data()),
          region.bytes().subspan(page_bytes())};
}

RingSizes shrink_to_fit(RingSizes wanted, uint64_t allowance) {
  // The other records are small, so their rings give way until they are a sixteenth of a sample ring.
  const auto weight = [&](size_t kind) {
    return wanted[kind] <= page_bytes()
               ? 0
               : wanted[kind] * (holds_samples(static_cast<RingKind>(kind)) ? 1 : 16);
  };
  while (locked_bytes(wanted) > allowance) {
    size_t heaviest = 0;
    for (size_t kind = 1; kind < kRingKinds; ++kind) {
      if (weight(kind) > weight(heaviest)) heaviest = kind;
    }
    if (weight(heaviest) == 0) break;
    wanted[heaviest] /= 2;
  }
  return wanted;
}

uint64_t ring_allowance(size_t cpus) {
  const Privileges privileges = Privileges::of_this_process();
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  if (privileges.cap_ipc_lock || privileges.paranoid < 0 || limit.rlim_cur == RLIM_INFINITY)
    return UINT64_MAX;
  return static_cast<uint64_t>(kernel_setting("perf_event_mlock_kb").value_or(0)) * kKb +
         limit.rlim_cur / cpus;
}

std::vector<Ring> map_rings(SamplingPlan& plan, uint64_t asked_bytes) {
  const size_t cpus = plan.sources.front().cpus.size();
  RingSizes sizes = shrink_to_fit(wanted_sizes(plan, asked_bytes, cpus), ring_allowance(cpus));
  std::vector<Ring> rings;
  // The user's other processes may have taken part of the allowance.
  while ((rings = try_to_map(plan, sizes)).empty()) {
    const RingSizes smaller = shrink_to_fit(sizes, locked_bytes(sizes) - 1);
    if (smaller == sizes) {
      fail(
          "cannot lock memory for the sample rings\n"
          "raise ulimit -l, or: sudo sysctl kernel.perf_event_mlock_kb=8800");
    }
    sizes = smaller;
  }
  for (const RingKind kind : {RingKind::Steady, RingKind::Bursty}) {
    const uint64_t size = sizes[index_of(kind)];
    if (size != 0 && size < asked_bytes)
      plan.summary.notes.push_back(formatted("rings are {} KB, the most that ulimit -l allows", size / kKb));
    fit_stacks_to_ring(plan, kind, size);
  }
  return rings;
}

}  // namespace scorch::recorder
