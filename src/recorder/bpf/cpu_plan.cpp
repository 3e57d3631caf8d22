#include "cpu_plan.h"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "cpuset.h"
#include "object.h"
#include "scorch/base/clock.h"
#include "scorch/capture/clocks.h"

namespace scorch::recorder::bpf {
namespace {

uint64_t own_pid_namespace() {
  constexpr uint64_t kFirst = 0xeffffffc;  // PROC_PID_INIT_INO
  struct stat status {};
  return ::stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == kFirst ? 0 : status.st_ino;
}

bool is_sampled(const Source& source) { return source.role == capture::EventRole::Samples; }

uint32_t accounted_clock_of(const SamplingPlan& plan) {
  for (const uint8_t event : capture::accounted_clocks(plan.summary.events)) {
    for (const Source& source : plan.sources) {
      if (is_sampled(source) && source.event == event && !source.attr.exclude_user &&
          !source.attr.exclude_kernel)
        return event;
    }
  }
  return kMaxEvents;
}

}  // namespace

SamplingPlan plan_cpus(const RecordOptions& options) {
  require_bpf_privilege();
  if (options.off_cpu && !options.cpus.empty())
    throw SamplerUnavailable("it follows a wait across all CPUs\nleave out -C or --sampler");
  RecordOptions whole_cpus = options;
  whole_cpus.pids = whole_cpus.tids = {};
  whole_cpus.all_cpus = true;
  // A waker may run on any CPU.
  if (options.cpus.empty() && !options.off_cpu) whole_cpus.cpus = cpus_allowed_for(options);
  SamplingPlan plan;
  try {
    plan = plan_sampling(whole_cpus);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& refused) {
    throw SamplerUnavailable(refused.what());
  }
  std::erase_if(plan.sources,
                [](const Source& source) { return !is_sampled(source) && !tracks_tasks(source.ring); });

  const bool bursts = std::any_of(plan.sources.begin(), plan.sources.end(),
                                  [](const Source& source) { return source.ring == RingKind::Bursty; });
  for (Source& source : plan.sources) {
    if (!is_sampled(source)) continue;
    if (source.name.starts_with("sched:sched_stat_"))
      throw SamplerUnavailable(
          formatted("BPF is not told the time that {} counts\nleave out --sampler", source.name));
    source.ring = bursts ? RingKind::Bursty : RingKind::Steady;
    source.attr.sample_regs_user = source.attr.sample_stack_user = 0;
  }
  return plan;
}

uint64_t wanted_ring_bytes(const RecordOptions& options, const SamplingPlan& plan) {
  constexpr uint64_t kMb = 1 << 20, kUsual = 8 * kMb, kMost = 32 * kMb, kMostInAll = 512 * kMb;
  if (options.ring_bytes != 0) return options.ring_bytes;
  const Source& sampled = plan.sources.back();
  const uint64_t by_rate = sampled.ring == RingKind::Bursty ? kMost : plan.steady_rate_hz * (kUsual / 1024);
  const uint64_t most = std::clamp(std::bit_floor(kMostInAll / sampled.cpus.size()), 2 * kMb, kMost);
  return std::min(std::max(std::bit_ceil(by_rate), kUsual), most);
}

Settings settings_for(const RecordOptions& options, const SamplingPlan& plan,
                      const std::vector<Ring>& rings) {
  const auto fits_ring =
      static_cast<uint32_t>(std::min<size_t>(rings.back().region.bytes().size() / 8 * 7, 1 << 30));
  const bool is_limited = options.stack_bytes != RecordOptions::kMaxStackBytes;
  Settings settings{.pid_namespace = own_pid_namespace(),
                    .everything = options.is_cpu_wide(),
                    .idle = options.is_cpu_wide() && options.idle,
                    .own_pid = ::getpid(),
                    .sees_each_resume = options.off_cpu && has_resume_tracepoint(),
                    .frame_pointers = options.frame_pointers,
                    .accounted_clock = options.off_cpu ? uint32_t{kMaxEvents} : accounted_clock_of(plan),
                    .unbounded_stack_bytes = options.stack_bytes,
                    .most_stack_bytes = is_limited ? std::min(options.stack_bytes, fits_ring) : fits_ring};
  for (const Source& source : plan.sources) {
    if (!is_sampled(source) || !is_counted_by_program(source.attr)) continue;
    settings.paces[source.event] = source.attr.freq ? Pace{0, kNsPerSecond / source.attr.sample_freq}
                                                    : Pace{source.attr.sample_period, 0};
  }
  return settings;
}

std::vector<const char*> scheduler_entries(const RecordOptions& options) {
  std::vector<const char*> entries;
  if (!options.is_cpu_wide()) entries.push_back("on_fork");
  if (options.off_cpu) {
    entries.insert(entries.end(), {"on_switch", "on_wake", "on_birth", "on_death",
                                   has_resume_tracepoint() ? "on_resume" : "on_return"});
  }
  return entries;
}

std::vector<const char*> entries_for(const RecordOptions& options, const SamplingPlan& plan) {
  std::vector<const char*> entries = scheduler_entries(options);
  for (const Source& source : plan.sources) {
    if (is_sampled(source))
      entries.push_back(source.attr.type == PERF_TYPE_TRACEPOINT ? "on_tracepoint" : "on_sample");
  }
  return entries;
}

bool is_counted_by_program(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_TRACEPOINT || attr.type == PERF_TYPE_BREAKPOINT ||
         (attr.type == PERF_TYPE_SOFTWARE && !capture::is_clock(attr));
}

uint64_t clock_period_ns(const perf_event_attr& attr) {
  return attr.freq ? kNsPerSecond / attr.sample_freq : attr.sample_period;
}

std::array<uint64_t, 2> timer_periods_ns(uint64_t clock_period_ns) {
  const auto shorter =
      static_cast<uint64_t>(std::llround(static_cast<double>(clock_period_ns) * std::numbers::phi));
  return {shorter, shorter + clock_period_ns};
}

}  // namespace scorch::recorder::bpf
