#include "scorch/counters/run_totals.h"

#include <algorithm>
#include <cmath>

#include "scorch/base/error.h"

namespace scorch::counters {

RunTotals::RunTotals(const Target& target, const std::vector<pid_t>& descendants)
    : target_(target),
      whole_trees_(!descendants.empty()),
      events_(perf::parse_events(
          target.is_cpu_wide() ? "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions"
                               : "cycles,instructions")) {
  Target counted = target;
  counted.processes.insert(counted.processes.end(), descendants.begin(), descendants.end());
  try {
    counters_ = std::make_unique<CounterSet>(events_, counted);
  } catch (const Error&) {
    // The sampler has the first claim on descriptors, and it is the one to report a target that has gone.
  }
}

void RunTotals::start(uint64_t start_ns) {
  meter_.emplace(target_, whole_trees_);
  if (counters_) counters_->enable();
  start_ns_ = start_ns;
}

void RunTotals::remember() {
  const uint64_t begun_ns = now_ns();
  if (target_.from_exec || target_.is_cpu_wide() || !meter_ || begun_ns < next_reading_ns_) return;
  if (const std::optional<Usage> usage = meter_->read()) latest_ = usage;
  // A server may have hundreds of processes to read. That gets a thousandth of the time, or what it takes for
  // the figures to cover nine tenths of the run.
  next_reading_ns_ = begun_ns + std::min(1000 * (now_ns() - begun_ns), (begun_ns - start_ns_) / 10);
}

std::vector<Total> RunTotals::read(const std::optional<rusage>& command, uint64_t end_ns) {
  // Beside attached tasks or CPUs, a command only sets the duration.
  const bool has_rusage = command && target_.from_exec;
  std::optional<Usage> usage;
  if (has_rusage) {
    usage = usage_of(*command);
  } else if (meter_) {
    usage = meter_->read();
    if (!usage) usage = latest_;
  }

  std::vector<Total> totals;
  if (usage && !target_.is_cpu_wide()) {
    totals.push_back({"task-clock", usage->cpu_ns, Unit::Nanoseconds});
    if (has_rusage)
      totals.push_back({"context-switches", static_cast<uint64_t>(command->ru_nvcsw + command->ru_nivcsw)});
    totals.push_back({"page-faults", usage->page_faults});
  }
  const std::vector<Count> counts =
      counters_ ? counters_->counts_between({}, counters_->read()) : std::vector<Count>(events_.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    const perf::Event& event = events_[i].events[0];
    std::optional<double> value = counts[i].value;
    if (!value && usage && event.is_clock()) value = usage->user_ns + usage->system_ns;
    if (!value) continue;
    // Software totals keep one name with or without privilege: a clock ignores the mode, and few faults are
    // the kernel's.
    const bool is_software = event.encodings[0].attr.type == PERF_TYPE_SOFTWARE;
    totals.push_back({is_software ? event.name : counters_->counters()[i].shown_name(),
                      static_cast<uint64_t>(std::llround(*value)),
                      event.is_clock() ? Unit::Nanoseconds : Unit::Events});
  }
  totals.push_back({"wall-time", end_ns - start_ns_, Unit::Nanoseconds});
  if (usage) {
    totals.push_back({"user-time", usage->user_ns, Unit::Nanoseconds});
    totals.push_back({"system-time", usage->system_ns, Unit::Nanoseconds});
    if (usage->peak_rss_bytes > 0)
      totals.push_back({"peak-rss", usage->peak_rss_bytes, Unit::Bytes, Combine::Max});
  }
  return totals;
}

}  // namespace scorch::counters
