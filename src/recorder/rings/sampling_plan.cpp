#include "sampling_plan.h"

#include <algorithm>

#include "cpuset.h"
#include "hold/blocked_reader.h"
#include "proc.h"
#include "rings.h"
#include "scorch/base/clock.h"
#include "scorch/base/text.h"
#include "scorch/capture/clocks.h"
#include "scorch/perf/event.h"
#include "scorch/perf/open.h"
#include "scorch/recorder/diagnosis.h"

namespace scorch::recorder {
namespace {

constexpr size_t kMaxEvents = 64;
constexpr uint64_t kMaxClockHz = 100'000;  // the kernel's timers go no faster
constexpr uint64_t kHighestSharedRateHz = 1000;
constexpr uint64_t kReadLostCount = 1U << 4;  // PERF_FORMAT_LOST, from Linux 6.0

class Planner {
 public:
  explicit Planner(const RecordOptions& options)
      : options_(options),
        cpus_(cpus_allowed_for(options)),
        max_rate_hz_(std::max(kernel_setting("perf_event_max_sample_rate").value_or(kMaxClockHz), 1)) {}

  SamplingPlan make() && {
    add_tracking();
    perf_event_attr with_kernel = base_;
    with_kernel.exclude_kernel = 0;
    kernel_allowed_ = try_open(with_kernel, cpus_.front()) == 0;
    if (options_.events.empty()) {
      add_default_event();
    } else {
      for (const perf::EventGroup& group : perf::parse_events(options_.events, options_.model_events))
        for (const perf::Event& event : group.events) add_event(event);
    }
    if (options_.off_cpu) add_blocking();
    if (options_.off_cpu) add_switches();
    carry_tracking_on_samples();
    plan_.max_rate_hz = std::min(max_rate_hz_, kMaxClockHz);
    return std::move(plan_);
  }

 private:
  int try_open(const perf_event_attr& attr, int cpu) const {
    return perf::open_event(attr, options_.is_cpu_wide() ? -1 : 0, cpu) ? 0 : errno;
  }

  std::string refusal(int error, const std::string& name, const perf_event_attr& attr) const {
    return explain({error, name, options_.is_cpu_wide() ? -1 : 0, attr.exclude_kernel == 0});
  }

  // Build ids are not asked for: on most kernels that strips the names from other tools' recordings.
  void add_tracking() {
    perf_event_attr attr = base_;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | kReadLostCount;
    int error = try_open(attr, cpus_.front());
    if (error == EINVAL) {
      attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
      error = try_open(attr, cpus_.front());
    }
    if (error != 0) throw NoPerfEvents({error, "anything", options_.is_cpu_wide() ? -1 : 0});
    base_.read_format = attr.read_format;
    ask_for_tracking(attr);
    // A task that is sampled on one CPU may have mapped its code on any.
    plan_.sources.push_back({.attr = attr, .name = "the target", .cpus = cpus_});
  }

  // Each new thread gets a copy of every event on every CPU, so one event does both jobs where it can: when
  // it is on for the same threads, on the same CPUs and for as long. At a high rate the samples cost more
  // than the copies, and would crowd the other records out of the ring.
  void carry_tracking_on_samples() {
    if (options_.is_cpu_wide() || !options_.tids.empty() || options_.starts_paused()) return;
    if (plan_.sources.size() < 2 || plan_.steady_rate_hz > kHighestSharedRateHz) return;
    Source& first = plan_.sources[1];
    if (first.ring != RingKind::Steady || first.cpus != cpus_ || options_.off_cpu) return;
    ask_for_tracking(first.attr);
    plan_.sources.erase(plan_.sources.begin());
  }

  static void ask_for_tracking(perf_event_attr& attr) {
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
  }

  // The kernel starts a counter's period at 1 on each CPU that a new thread reaches, and takes a burst of
  // samples while it finds the right one. In a small ring the last of them, which carry the weight, are lost.
  bool rings_hold_bursts() const {
    constexpr uint64_t kLeastSamples = 32;
    const uint64_t ring_bytes = std::min(ring_allowance(cpus_.size()) / 2,
                                         options_.ring_bytes != 0 ? options_.ring_bytes : UINT64_MAX);
    return options_.is_cpu_wide() || options_.frame_pointers ||
           ring_bytes / options_.stack_bytes >= kLeastSamples;
  }

  void add_default_event() {
    // System time that may not be sampled can be shown only on a clock.
    if (!options_.off_cpu && kernel_allowed_ && rings_hold_bursts()) {
      const size_t sources = plan_.sources.size();
      try {
        return add_event(perf::parse_events("cycles").at(0).events.at(0));
      } catch (const Error&) {
        plan_.sources.resize(sources);
        plan_.summary = {};
      }
    }
    add_event(perf::parse_events("cpu-clock").at(0).events.at(0));
  }

  void add_event(const perf::Event& event) {
    if (!event.unsupported.empty())
      fail("cannot sample {}: {}\nleave out -e, or choose from: scorch list", event.name, event.unsupported);
    if (event.encodings.empty() || event.encodings.front().cpu_wide_only)
      fail("{} can be counted but not sampled\nuse: scorch stat -e {}", event.name, event.name);
    if (plan_.summary.events.size() == kMaxEvents) fail("a recording takes at most {} events", kMaxEvents);

    const perf_event_attr& first = event.encodings.front().attr;
    const bool kernel_only = event.is_scheduler_event() || first.type == PERF_TYPE_TRACEPOINT;
    const bool fall_back = !kernel_allowed_ && !event.modes_chosen && !kernel_only;
    capture::EventInfo info = choose_rate(event);
    if (fall_back) info.name = perf::user_mode_name(event);
    plan_.summary.kernel_hidden |= fall_back;

    const bool steady = event.is_clock() || (info.frequency_hz != 0 && first.type != PERF_TYPE_SOFTWARE &&
                                             first.type != PERF_TYPE_TRACEPOINT);
    if (event.is_clock()) info.kind = EventKind::CpuTime;
    info.accounted = event.is_clock() && !event.modes_chosen;
    // A clock on whole CPUs misses nothing, and one with :u or :k is meant to.
    plan_.needs_cpu_time |= event.is_clock() && !event.modes_chosen && !options_.is_cpu_wide();
    for (const perf::Encoding& encoding : event.encodings) {
      Source source{sampling_attr(encoding.attr, info),
                    info.name,
                    steady ? RingKind::Steady : RingKind::Bursty,
                    capture::EventRole::Samples,
                    static_cast<uint8_t>(plan_.summary.events.size()),
                    cpus_among(encoding.cpus)};
      if (source.cpus.empty()) continue;
      if (fall_back) source.attr.exclude_kernel = source.attr.exclude_hv = 1;
      source.attr.exclude_callchain_kernel = source.attr.exclude_kernel;
      check_source(source, event.most_precise);
      plan_.sources.push_back(std::move(source));
    }

    if (steady)
      plan_.steady_rate_hz += info.frequency_hz != 0 ? info.frequency_hz : kNsPerSecond / info.period;
    plan_.summary.events.push_back(std::move(info));
  }

  void check_source(Source& source, bool most_precise) const {
    int error = try_open(source.attr, source.cpus.front());
    while (error != 0 && most_precise && source.attr.precise_ip > 0) {
      --source.attr.precise_ip;
      error = try_open(source.attr, source.cpus.front());
    }
    if (error != 0) throw Error(refusal(error, source.name, source.attr));
  }

  capture::EventInfo choose_rate(const perf::Event& event) {
    const perf_event_attr& own = event.encodings.front().attr;
    capture::EventInfo info{event.name, event.is_clock() ? Unit::Nanoseconds : Unit::Events};
    const bool is_occurrence = own.type == PERF_TYPE_TRACEPOINT || own.type == PERF_TYPE_BREAKPOINT;
    if (own.sample_period != 0) {
      (own.freq ? info.frequency_hz : info.period) = own.sample_period;
    } else if (options_.period != 0 || (is_occurrence && options_.frequency_hz == 0)) {
      info.period = std::max<uint64_t>(options_.period, 1);
    } else {
      info.frequency_hz = options_.frequency_or_default();
    }
    const uint64_t limit_hz = event.is_clock() ? std::min(max_rate_hz_, kMaxClockHz) : max_rate_hz_;
    if (info.frequency_hz > limit_hz) {
      info.frequency_hz = limit_hz;
    } else if (event.is_clock() && info.period != 0 && info.period < kNsPerSecond / limit_hz) {
      info.period = kNsPerSecond / limit_hz;
    } else {
      return info;
    }
    plan_.summary.notes.push_back(formatted(
        "the rate of {} is clamped to {} Hz, the kernel's maximum (kernel.perf_event_max_sample_rate)",
        event.name, limit_hz));
    return info;
  }

  perf_event_attr sampling_attr(perf_event_attr attr, const capture::EventInfo& info) const {
    attr.disabled = attr.sample_id_all = attr.use_clockid = 1;
    attr.clockid = base_.clockid;
    attr.read_format = base_.read_format;
    attr.freq = info.frequency_hz != 0;
    attr.sample_period = attr.freq ? info.frequency_hz : info.period;
    attr.sample_type = base_.sample_type | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN;
    // Asking for the period makes a software event with a fixed one fire every time, unless it is a clock.
    if (attr.freq || info.period == 1 || info.unit == Unit::Nanoseconds)
      attr.sample_type |= PERF_SAMPLE_PERIOD;
    if (attr.type == PERF_TYPE_SOFTWARE) attr.exclude_idle |= options_.is_cpu_wide() && !options_.idle;
    if (options_.frame_pointers) return attr;
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.exclude_callchain_user = 1;
    attr.sample_regs_user = kUserRegisters;
    attr.sample_stack_user = options_.stack_bytes;
    return attr;
  }

  std::vector<int> cpus_among(const std::vector<int>& allowed) const {
    std::vector<int> cpus = options_.cpus.empty() ? cpus_ : options_.cpus;
    if (!allowed.empty())
      std::erase_if(cpus, [&](int cpu) { return std::count(allowed.begin(), allowed.end(), cpu) == 0; });
    return cpus;
  }

  void add_blocking() {
    const std::vector<uint8_t> clocks = capture::accounted_clocks(plan_.summary.events);
    if (clocks.empty()) throw UsageError("--off-cpu measures time, so it needs a clock\nadd: -e cpu-clock");
    // A stack at every switch is dear, so it is only for targets whose stacks cannot be read as they wait.
    if (!kernel_allowed_ || (std::ranges::all_of(options_.pids, may_read_blocked) &&
                             std::ranges::all_of(options_.tids, may_read_blocked) &&
                             (!options_.is_cpu_wide() || ::geteuid() == 0)))
      return;
    const perf_event_attr switches{
        .type = PERF_TYPE_SOFTWARE, .size = sizeof switches, .config = PERF_COUNT_SW_CONTEXT_SWITCHES};
    Source source{sampling_attr(switches, {.period = 1}), "context-switches", RingKind::Bursty,
                  capture::EventRole::Blocking,           clocks.front(),     cpus_among({})};
    check_source(source, false);
    plan_.sources.push_back(std::move(source));
  }

  void add_switches() {
    perf_event_attr attr = base_;
    attr.context_switch = 1;
    plan_.sources.push_back(
        {.attr = attr, .name = "context switches", .ring = RingKind::Switches, .cpus = cpus_among({})});
  }

  const RecordOptions& options_;
  const std::vector<int> cpus_;
  const uint64_t max_rate_hz_;
  perf_event_attr base_ = dummy_event();
  bool kernel_allowed_ = false;
  SamplingPlan plan_;
};

}  // namespace

perf_event_attr dummy_event() {
  perf_event_attr attr{.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .config = PERF_COUNT_SW_DUMMY};
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attr.disabled = attr.exclude_kernel = attr.exclude_hv = attr.sample_id_all = attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

SamplingPlan plan_sampling(const RecordOptions& options) { return Planner(options).make(); }

void fit_stacks_to_ring(SamplingPlan& plan, RingKind kind, uint64_t ring_bytes) {
  constexpr uint64_t kSteadyCopies = 4, kBurstyCopies = 512, kLeastBurstyStackBytes = 8192;
  uint64_t limit = ring_bytes / kSteadyCopies;
  if (kind == RingKind::Bursty)
    limit = std::min(limit, std::max(ring_bytes / kBurstyCopies, kLeastBurstyStackBytes));
  bool shortened = false;
  for (Source& source : plan.sources) {
    if (source.ring != kind || source.attr.sample_stack_user <= limit) continue;
    source.attr.sample_stack_user = static_cast<uint32_t>(limit);
    shortened = true;
  }
  if (!shortened) return;
  plan.summary.notes.push_back(
      formatted("stack copies are {} KB, to fit rings of {} KB, so deep stacks may be cut\n"
                "for larger rings raise -m, and ulimit -l unless you are root",
                limit / 1024, ring_bytes / 1024));
}

}  // namespace scorch::recorder
