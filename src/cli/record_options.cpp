#include "record_options.h"

#include <cmath>

#include "scorch/base/clock.h"
#include "scorch/base/text.h"
#include "scorch/perf/targets.h"

namespace scorch::cli {
namespace {

constexpr uint64_t kMostSizeBytes = uint64_t{1} << 30;
constexpr double kMostSeconds = 1e9;

std::string comma_joined(const std::vector<std::string>& lists) {
  std::string joined;
  for (const std::string& list : lists) joined += (joined.empty() ? "" : ",") + list;
  return joined;
}

// Such as 512K or 8MB. 0 if it is no size, or over 1G.
uint64_t parse_size(const std::string& text, uint64_t bare_unit) {
  std::string digits = lower_case(trim(text));
  if (digits.size() > 2 && digits.ends_with('b') && std::isalpha(digits[digits.size() - 2]) != 0)
    digits.pop_back();
  const size_t suffix = digits.empty() ? std::string::npos : std::string_view("bkmg").find(digits.back());
  if (suffix != std::string::npos) digits.pop_back();
  const uint64_t unit = suffix == std::string::npos ? bare_unit : uint64_t{1} << (10 * suffix);
  const uint64_t count = parse_integer<uint64_t>(digits).value_or(0);
  return count <= kMostSizeBytes / unit ? count * unit : 0;
}

// A bare number counts pages, as it does for perf.
uint64_t parse_ring_size(const std::string& text) {
  if (const uint64_t bytes = parse_size(text, static_cast<uint64_t>(::getpagesize()))) return bytes;
  throw UsageError(
      formatted("-m takes a number of pages, or a size such as 512K or 8M, up to 1G, not '{}'", text));
}

}  // namespace

uint64_t seconds_to_ns(std::string_view option, double seconds, double least) {
  if (seconds < least || seconds > kMostSeconds)
    throw UsageError(
        formatted("{} takes from {} to {:.0f} seconds, not {}", option, least, kMostSeconds, seconds));
  return static_cast<uint64_t>(std::llround(seconds * kNsPerSecond));
}

uint64_t parse_heap_interval(const std::string& text) {
  if (const uint64_t bytes = parse_size(text, 1)) return bytes;
  throw UsageError(formatted("--heap-interval takes a size such as 4096 or 512K, up to 1G, not '{}'", text));
}

uint64_t parse_frequency(const std::string& text) {
  const uint64_t hz = text == "max" ? kNsPerSecond : parse_integer<uint64_t>(text).value_or(0);
  if (hz == 0)
    throw UsageError(
        formatted("-F takes a whole number of samples a second, at least 1, or max, not '{}'", text));
  return hz;
}

void SamplingFlags::declare(Options& options) {
  options.insert(
      options.end(),
      {{"-F,--freq", &frequency_, "HZ", "Samples a second of CPU time, or max (default: 999)"},
       {"-c,--count", &period_, "N", "Sample every Nth event instead; clocks count nanoseconds"},
       {"-e,--event", &events_, "EVENTS",
        "Events to sample (default: cycles if counters and privilege allow, else cpu-clock)"},
       {"-p,--pid", &pids_, "PIDS", "Attach to these processes, with their threads and descendants"},
       {"--no-children", &no_children_, "", "With -p, leave out the descendants that are already running"},
       {"-t,--tid", &tids_, "TIDS", "Attach to these threads alone"},
       {"-a,--all-cpus", &all_cpus_, "", "Sample the whole machine"},
       {"-C,--cpu", &cpus_, "CPUS", "Sample only on these CPUs, such as 0,2-3"},
       {"--idle", &idle_, "", "With -a or -C, keep the samples of idle CPUs"},
       {"--duration", &duration_, "SECONDS", "Stop after this long, and end the command if it still runs"},
       {"-D,--delay", &delay_, "MS", "Start sampling after this many milliseconds; -1 waits for SIGUSR2"},
       {"--off-cpu", &off_cpu_, "", "Add the time that threads spend waiting, for a wall-clock profile"},
       {"--call-graph", &call_graph_, "MODE",
        "dwarf[,BYTES] copies the stack (default: 65528 bytes); fp follows frame pointers"},
       {"-m,--mmap-pages", &ring_size_, "SIZE",
        "Each CPU's sample ring, in pages or as 512K, 8M (default: by rate)"},
       {"--sampler", &sampler_, "NAME", kSamplerHelp},
       {"-g", &ignored_, "", "Accepted as in perf: stacks are always taken"},
       {"-z,--compression-level", &ignored_, "", "Accepted as in perf: captures are always compressed"}});
}

recorder::RecordOptions SamplingFlags::parse(const std::vector<std::string>& program) const {
  recorder::RecordOptions options{
      .command = program, .events = comma_joined(events_), .off_cpu = off_cpu_, .idle = idle_};
  if (!events_.empty() && trim(options.events).empty())
    throw UsageError("-e needs an event\nsee: scorch list");
  if (sampler_) options.sampler = lower_case(*sampler_);
  parse_targets(options);
  parse_rate(options);
  if (call_graph_) parse_call_graph(options);
  if (ring_size_) options.ring_bytes = parse_ring_size(*ring_size_);
  if (duration_) options.duration_ns = seconds_to_ns("--duration", *duration_, 0.001);
  options.start_paused = delay_ == "-1";
  if (delay_ && !options.start_paused) {
    const auto ms = parse_integer<uint32_t>(*delay_);
    if (!ms) throw UsageError(formatted("-D takes a whole number of milliseconds, or -1, not '{}'", *delay_));
    options.delay_ns = uint64_t{*ms} * 1'000'000;
  }
  return options;
}

void SamplingFlags::parse_targets(recorder::RecordOptions& options) const {
  if (!pids_.empty()) options.pids = perf::parse_id_list(comma_joined(pids_));
  if (!tids_.empty()) options.tids = perf::parse_id_list(comma_joined(tids_));
  if (cpus_) options.cpus = perf::parse_online_cpus(*cpus_);
  options.children = !no_children_;
  options.all_cpus = all_cpus_;
  if (options.is_attached() && (all_cpus_ || cpus_))
    throw UsageError("-p and -t follow tasks, while -a and -C watch CPUs\ngive one kind of target");
}

void SamplingFlags::parse_rate(recorder::RecordOptions& options) const {
  if (frequency_ && period_) throw UsageError("-F and -c both set the rate\ngive one of them");
  if (period_ && (*period_ == 0 || *period_ > INT64_MAX))
    throw UsageError(formatted("-c takes a number of events from 1 to {}", INT64_MAX));
  options.period = period_.value_or(0);
  if (frequency_) options.frequency_hz = parse_frequency(*frequency_);
}

void SamplingFlags::parse_call_graph(recorder::RecordOptions& options) const {
  constexpr uint32_t kMost = recorder::RecordOptions::kMaxStackBytes;
  const std::string mode = lower_case(*call_graph_);
  options.frame_pointers = mode == "fp";
  if (mode == "fp" || mode == "dwarf") return;
  const uint32_t bytes = mode.starts_with("dwarf,") ? parse_integer<uint32_t>(mode.substr(6)).value_or(0) : 0;
  if (bytes == 0 || bytes > kMost + 8)
    throw UsageError(
        formatted("--call-graph takes fp, dwarf or dwarf,BYTES (up to {}), not '{}'", kMost, *call_graph_));
  options.stack_bytes = std::min((bytes + 7) / 8 * 8, kMost);
}

}  // namespace scorch::cli
