#include "scorch/counters/usage.h"

#include <unistd.h>

#include <algorithm>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::counters {
namespace {

constexpr uint64_t kBytesPerKb = 1024;

uint64_t timeval_ns(const timeval& time) { return to_ns({time.tv_sec, time.tv_usec * 1000}); }

uint64_t ticks_ns(std::string_view ticks) {
  return parse_integer<uint64_t>(ticks).value_or(0) *
         (kNsPerSecond / static_cast<uint64_t>(::sysconf(_SC_CLK_TCK)));
}

std::optional<Usage> cpu_usage(const std::vector<int>& cpus) {
  const auto stat = read_file("/proc/stat");
  if (!stat) return std::nullopt;
  enum Field { kName, kUser, kNice, kSystem, kIdle, kIoWait, kIrq, kSoftIrq };
  Usage usage;
  for (const std::string_view line : split(*stat, '\n')) {
    if (!line.starts_with("cpu")) break;
    const auto fields = split(line, ' ');
    const auto cpu = parse_integer<int>(fields[kName].substr(3));
    if (!cpu || fields.size() <= kSoftIrq || !std::binary_search(cpus.begin(), cpus.end(), *cpu)) continue;
    usage.user_ns += ticks_ns(fields[kUser]) + ticks_ns(fields[kNice]);
    usage.system_ns += ticks_ns(fields[kSystem]) + ticks_ns(fields[kIrq]) + ticks_ns(fields[kSoftIrq]);
  }
  return usage;
}

// Adds a task's CPU time, from its folder in /proc. False if it is gone.
bool add_task_usage(Usage& usage, const std::string& folder, bool with_children) {
  const auto stat = read_file(folder + "/stat");
  const auto status = read_file(folder + "/status");
  if (!stat || !status) return false;
  // The name may hold anything, so count from its closing bracket.
  enum Field { kUser = 12, kSystem, kChildrenUser, kChildrenSystem };
  const auto fields = split(std::string_view{*stat}.substr(stat->rfind(')') + 1), ' ');
  if (fields.size() <= kChildrenSystem) return false;
  const auto time_ns = [&](Field field) { return ticks_ns(fields[field]); };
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

std::optional<double> count_from_rusage(const perf::Event& event, const rusage& usage) {
  const auto is = [&](uint64_t config) {
    return event.is(PERF_TYPE_SOFTWARE, config) && !event.modes_chosen;
  };
  if (event.is_clock()) return timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
  if (is(PERF_COUNT_SW_CONTEXT_SWITCHES)) return usage.ru_nvcsw + usage.ru_nivcsw;
  if (is(PERF_COUNT_SW_PAGE_FAULTS)) return usage.ru_minflt + usage.ru_majflt;
  if (is(PERF_COUNT_SW_PAGE_FAULTS_MIN)) return usage.ru_minflt;
  if (is(PERF_COUNT_SW_PAGE_FAULTS_MAJ)) return usage.ru_majflt;
  return std::nullopt;
}

std::optional<Usage> UsageMeter::total() const {
  if (target_.is_cpu_wide()) return cpu_usage(target_.cpus);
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

}  // namespace scorch::counters
