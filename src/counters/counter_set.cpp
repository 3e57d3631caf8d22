#include "scorch/counters/counter_set.h"

#include <algorithm>
#include <numeric>

#include "group_opener.h"
#include "scorch/base/error.h"
#include "scorch/perf/open.h"
#include "scorch/perf/targets.h"
#include "switch_log.h"

namespace scorch::counters {
namespace {

std::vector<pid_t> current_threads(const Target& target) {
  std::vector<pid_t> threads = target.threads;
  for (const pid_t process : target.processes) {
    const std::vector<pid_t> more = perf::threads_of(process);
    threads.insert(threads.end(), more.begin(), more.end());
  }
  std::sort(threads.begin(), threads.end());
  threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
  return threads;
}

bool is_switches(const perf::Event& event) {
  return event.is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
}

bool can_be_logged(const perf::Event& event) {
  return is_switches(event) || event.is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS);
}

bool needs_switch_log(const std::vector<perf::EventGroup>& groups, const Target& target) {
  const bool wanted = std::any_of(groups.begin(), groups.end(), [](const perf::EventGroup& group) {
    return std::any_of(group.events.begin(), group.events.end(), can_be_logged);
  });
  if (!wanted || target.is_cpu_wide()) return false;
  perf_event_attr in_kernel{};
  in_kernel.type = PERF_TYPE_SOFTWARE;
  in_kernel.config = PERF_COUNT_SW_DUMMY;
  in_kernel.disabled = 1;
  return !perf::open_event(in_kernel, 0, -1);
}

}  // namespace

class CounterSet::State {
 public:
  State(const std::vector<perf::EventGroup>& wanted, const Target& target, const std::vector<pid_t>& threads)
      : thread_count(threads.size()) {
    // First, so that its thread inherits none of the counters when the target is this process.
    if (needs_switch_log(wanted, target)) log = SwitchLog::open(target, threads);
    GroupOpener opener{counters, target, threads};
    for (const perf::EventGroup& group : wanted) {
      std::vector<size_t> members(group.events.size());
      std::iota(members.begin(), members.end(), counters.size());
      for (const perf::Event& event : group.events) counters.push_back({event});
      if (log) std::erase_if(members, [&](size_t member) { return can_be_logged(counters[member].event); });
      for (OpenGroup& opened : opener.open(members, group.weak)) groups.push_back(std::move(opened));
    }
  }

  std::vector<Counter> counters;
  std::vector<OpenGroup> groups;
  std::unique_ptr<SwitchLog> log;
  size_t thread_count;
};

CounterSet::CounterSet(const std::vector<perf::EventGroup>& groups, const Target& target) {
  // A thread born while we attach may or may not have inherited the events, so start again when one is.
  constexpr int kAttempts = 5;
  std::vector<pid_t> threads = current_threads(target);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (threads.empty() && !target.is_cpu_wide()) fail("the process to count has exited");
    state_.reset();
    state_ = std::make_unique<State>(groups, target, threads);
    std::vector<pid_t> now = current_threads(target);
    if (std::includes(threads.begin(), threads.end(), now.begin(), now.end())) break;
    threads = std::move(now);
  }
}

CounterSet::~CounterSet() = default;

const std::vector<Counter>& CounterSet::counters() const { return state_->counters; }

void CounterSet::enable() {
  if (state_->log) state_->log->enable();
  for (const OpenGroup& group : state_->groups) group.events.enable();
}

void CounterSet::disable() {
  for (const OpenGroup& group : state_->groups) group.events.disable();
  if (state_->log) state_->log->disable();
}

Snapshot CounterSet::read() {
  Snapshot snapshot(state_->counters.size());
  for (const OpenGroup& group : state_->groups) {
    const std::vector<RawCount> counts = group.events.read();
    for (size_t i = 0; i < counts.size(); ++i) {
      std::vector<RawCount>& places = snapshot[group.counters[i]];
      if (!group.thread) {
        places.push_back(counts[i]);
        continue;
      }
      places.resize(state_->thread_count);
      RawCount& sum = places[*group.thread];
      sum.value += counts[i].value;
      sum.enabled_ns = std::max(sum.enabled_ns, counts[i].enabled_ns);
      sum.running_ns += counts[i].running_ns;
      sum.spoilt |= counts[i].spoilt;
    }
  }
  if (!state_->log) return snapshot;
  const SwitchLog::Counts logged = state_->log->read();
  for (size_t i = 0; i < snapshot.size(); ++i) {
    const perf::Event& event = state_->counters[i].event;
    if (can_be_logged(event)) snapshot[i] = {is_switches(event) ? logged.switches : logged.migrations};
  }
  return snapshot;
}

std::vector<Count> CounterSet::counts_between(const Snapshot& from, const Snapshot& to) const {
  std::vector<Count> counts;
  for (size_t i = 0; i < to.size(); ++i) {
    // A task's time on the other kind of core looks like multiplexing, but nothing was missed during it.
    const bool scale = !state_->counters[i].event.some_cores_only || state_->thread_count == 0;
    counts.push_back(scaled_count(from.empty() ? std::vector<RawCount>{} : from[i], to[i], scale));
  }
  return counts;
}

std::string_view why_not_counted(const perf::Event& event) {
  if (event.tool != perf::ToolEvent::None) return "the target exited before its times could be read";
  if (event.is_scheduler_event()) return "switches came too fast to follow without privilege";
  if (event.some_cores_only) return "the target never ran on that kind of core";
  return "it never got a counter: count fewer events at once, or for longer";
}

Count scaled_count(const std::vector<RawCount>& from, const std::vector<RawCount>& to, bool scale) {
  const auto gain = [](uint64_t before, uint64_t after) { return after - std::min(before, after); };
  Count count;
  double sum = 0;
  uint64_t covered_ns = 0;  // the enabled time of the places where it ran at all
  bool spoilt = to.empty();
  for (size_t i = 0; i < to.size(); ++i) {
    const RawCount start = from.empty() ? RawCount{} : from[i];
    spoilt |= start.spoilt || to[i].spoilt;
    const uint64_t enabled = gain(start.enabled_ns, to[i].enabled_ns);
    const uint64_t running = std::min(gain(start.running_ns, to[i].running_ns), enabled);
    count.enabled_ns += enabled;
    count.running_ns += running;
    if (running == 0 && enabled > 0) continue;
    covered_ns += enabled;
    const double factor =
        scale && running < enabled ? static_cast<double>(enabled) / static_cast<double>(running) : 1;
    sum += static_cast<double>(gain(start.value, to[i].value)) * factor;
  }
  if (spoilt || (count.running_ns == 0 && count.enabled_ns > 0)) return count;
  if (scale && covered_ns < count.enabled_ns)
    sum *= static_cast<double>(count.enabled_ns) / static_cast<double>(covered_ns);
  count.value = sum;
  return count;
}

}  // namespace scorch::counters
