#include "scorch/counters/run_totals.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/text.h"

namespace scorch::counters {
namespace {

constexpr std::string_view kTotalEvents =
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions";
constexpr uint64_t kBytesPerKb = 1024;

uint64_t timeval_ns(const timeval& time) { return to_ns({time.tv_sec, time.tv_usec * 1000}); }

// Adds a task's CPU time, from its folder in /proc. False if it is gone.
bool add_task_usage(Usage& usage, const std::string& folder, bool with_children) {
  const auto stat = read_file(folder + "/stat");
  const auto status = read_file(folder + "/status");
  if (!stat || !status) return false;
  // The name may hold anything, so count from its closing bracket.
  enum Field { kUser = 12, kSystem, kChildrenUser, kChildrenSystem };
  const auto fields = split(std::string_view{*stat}.substr(stat->rfind(')') + 1), ' ');
  if (fields.size() <= kChildrenSystem) return false;
  const uint64_t tick_ns = kNsPerSecond / static_cast<uint64_t>(::sysconf(_SC_CLK_TCK));
  const auto time_ns = [&](Field field) {
    return parse_integer<uint64_t>(fields[field]).value_or(0) * tick_ns;
  };
  usage.user_ns += time_ns(kUser) + (with_children ? time_ns(kChildrenUser) : 0);
  usage.system_ns += time_ns(kSystem) + (with_children ? time_ns(kChildrenSystem) : 0);
  constexpr std::string_view kPeak = "VmHWM:";
  for (const std::string_view line : split(*status, '\n')) {
    if (!line.starts_with(kPeak)) continue;
    const uint64_t kb = parse_integer<uint64_t>(split(trim(line.substr(kPeak.size())), ' ')[0]).value_or(0);
    usage.peak_rss_bytes = std::max(usage.peak_rss_bytes, kb * kBytesPerKb);
  }
  return true;
}

}  // namespace

Usage usage_of(const rusage& usage) {
  return {timeval_ns(usage.ru_utime), timeval_ns(usage.ru_stime),
          static_cast<uint64_t>(usage.ru_maxrss) * kBytesPerKb};
}

std::optional<Usage> UsageMeter::total() const {
  if (target_.is_cpu_wide()) return std::nullopt;
  Usage usage;
  for (const pid_t process : target_.processes) {
    if (!add_task_usage(usage, formatted("/proc/{}", process), target_.inherit)) return std::nullopt;
  }
  for (const pid_t thread : target_.threads) {
    const std::string folder = formatted("/proc/{}", thread);
    if (!add_task_usage(usage, target_.from_exec ? folder : formatted("{}/task/{}", folder, thread),
                        target_.from_exec))
      return std::nullopt;
  }
  return usage;
}

std::optional<Usage> UsageMeter::read() const {
  const std::optional<Usage> now = total();
  if (!start_ || !now || now->user_ns < start_->user_ns || now->system_ns < start_->system_ns)
    return std::nullopt;
  return Usage{now->user_ns - start_->user_ns, now->system_ns - start_->system_ns,
               std::max(now->peak_rss_bytes, target_.from_exec ? 0 : start_->peak_rss_bytes)};
}

RunTotals::RunTotals(const Target& target) : target_(target) {
  try {
    counters_ = std::make_unique<CounterSet>(perf::parse_events(kTotalEvents), target);
  } catch (const Error&) {
    // The sampler has the first claim on descriptors, and it is the one to report a target that has gone.
  }
}

void RunTotals::start() {
  meter_.emplace(target_);
  if (counters_) counters_->enable();
  start_ns_ = now_ns();
}

std::vector<Total> RunTotals::read(const std::optional<rusage>& command) {
  const uint64_t wall_ns = now_ns() - start_ns_;
  // Beside attached tasks or CPUs, a command only sets the duration.
  const bool has_rusage = command && target_.from_exec;
  std::optional<Usage> usage;
  if (has_rusage) {
    usage = usage_of(*command);
  } else if (meter_) {
    usage = meter_->read();
  }

  std::vector<Total> totals;
  const std::vector<Count> counts =
      counters_ ? counters_->counts_between({}, counters_->read()) : std::vector<Count>{};
  for (size_t i = 0; i < counts.size(); ++i) {
    const Counter& counter = counters_->counters()[i];
    if (!counts[i].value) continue;
    // Software totals keep one name with or without privilege: a clock ignores the mode, and few faults are
    // the kernel's.
    const bool is_software = counter.event.encodings[0].attr.type == PERF_TYPE_SOFTWARE;
    totals.push_back({is_software ? counter.event.name : counter.shown_name(),
                      static_cast<uint64_t>(std::llround(*counts[i].value)),
                      counter.event.is_clock() ? Unit::Nanoseconds : Unit::Events});
  }
  const auto add_if_missing = [&](const Total& total) {
    if (std::none_of(totals.begin(), totals.end(),
                     [&](const Total& other) { return other.name == total.name; }))
      totals.push_back(total);
  };
  if (usage) add_if_missing({"task-clock", usage->user_ns + usage->system_ns, Unit::Nanoseconds});
  if (has_rusage) {
    add_if_missing({"context-switches", static_cast<uint64_t>(command->ru_nvcsw + command->ru_nivcsw)});
    add_if_missing({"page-faults", static_cast<uint64_t>(command->ru_minflt + command->ru_majflt)});
  }
  totals.push_back({"wall-time", wall_ns, Unit::Nanoseconds});
  if (usage) {
    totals.push_back({"user-time", usage->user_ns, Unit::Nanoseconds});
    totals.push_back({"system-time", usage->system_ns, Unit::Nanoseconds});
    if (usage->peak_rss_bytes > 0) totals.push_back({"peak-rss", usage->peak_rss_bytes, Unit::Bytes});
  }
  return totals;
}

}  // namespace scorch::counters
