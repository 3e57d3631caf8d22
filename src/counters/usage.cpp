#include "scorch/counters/usage.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_status.h"
#include "scorch/base/text.h"
#include "scorch/perf/targets.h"
#include "scorch/perf/task_stat.h"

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
  usage.cpu_ns = usage.user_ns + usage.system_ns;
  return usage;
}

void add_used(Usage& usage, const perf::TaskStat::Used& used, uint64_t exact_cpu_ns = 0) {
  usage.user_ns += used.user_ns;
  usage.system_ns += used.system_ns;
  usage.cpu_ns += std::max(exact_cpu_ns, used.user_ns + used.system_ns);
  usage.page_faults += used.page_faults;
}

void add_peak(Usage& usage, pid_t task) {
  const std::string status = read_file(formatted("/proc/{}/status", task)).value_or("");
  const std::string_view peak = status_field(status, "VmHWM");
  const uint64_t kb = parse_integer<uint64_t>(peak.substr(0, peak.find(' '))).value_or(0);
  usage.peak_rss_bytes = std::max(usage.peak_rss_bytes, kb * kBytesPerKb);
}

// Each is false if the task is gone.
bool add_thread(Usage& usage, pid_t thread) {
  const auto stat = perf::read_task_stat(thread, thread);
  if (!stat) return false;
  add_used(usage, stat->own, perf::read_cpu_time_ns(thread, thread));
  add_peak(usage, thread);
  return true;
}

bool add_process(Usage& usage, pid_t process, bool with_children) {
  const auto stat = perf::parse_task_stat(read_file(formatted("/proc/{}/stat", process)).value_or(""));
  if (!stat) return false;
  timespec exact{};
  if (clockid_t clock = 0; ::clock_getcpuclockid(process, &clock) == 0) ::clock_gettime(clock, &exact);
  add_used(usage, stat->own, to_ns(exact));
  if (with_children) add_used(usage, stat->children);
  add_peak(usage, process);
  return true;
}

// A parent's figures take in a child's only when it has waited for it.
bool add_process_tree(Usage& usage, pid_t root, std::set<pid_t>& seen) {
  std::vector<pid_t> processes{root};
  for (size_t next = 0; next < processes.size(); ++next) {
    const pid_t process = processes[next];
    if (!seen.insert(process).second) continue;
    if (!add_process(usage, process, true) && next == 0) return false;
    for (const pid_t thread : perf::threads_of(process)) {
      const std::string children =
          read_file(formatted("/proc/{}/task/{}/children", process, thread)).value_or("");
      for (const std::string_view word : split(children, ' ')) {
        if (const auto child = parse_integer<pid_t>(word)) processes.push_back(*child);
      }
    }
  }
  return true;
}

}  // namespace

Usage usage_of(const rusage& usage) {
  return {timeval_ns(usage.ru_utime), timeval_ns(usage.ru_stime),
          static_cast<uint64_t>(usage.ru_maxrss) * kBytesPerKb,
          timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime),
          static_cast<uint64_t>(usage.ru_minflt + usage.ru_majflt)};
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
  std::set<pid_t> seen{::getpid()};
  for (const pid_t process : target_.processes) {
    if (!(whole_trees_ ? add_process_tree(usage, process, seen)
                       : add_process(usage, process, target_.inherit)))
      return std::nullopt;
  }
  for (const pid_t thread : target_.threads) {
    if (!(target_.from_exec ? add_process_tree(usage, thread, seen) : add_thread(usage, thread)))
      return std::nullopt;
  }
  return usage;
}

std::optional<Usage> UsageMeter::read() const {
  const std::optional<Usage> now = total();
  if (!start_ || !now || now->user_ns < start_->user_ns || now->system_ns < start_->system_ns)
    return std::nullopt;
  return Usage{now->user_ns - start_->user_ns, now->system_ns - start_->system_ns,
               std::max(now->peak_rss_bytes, target_.from_exec ? 0 : start_->peak_rss_bytes),
               now->cpu_ns - std::min(start_->cpu_ns, now->cpu_ns),
               now->page_faults - std::min(start_->page_faults, now->page_faults)};
}

}  // namespace scorch::counters
