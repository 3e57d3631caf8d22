#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/suggestion.h"
#include "scorch/counters.h"
#include "scorch/counters/counter_set.h"

namespace scorch {
namespace {

std::vector<perf::EventGroup> with_loose_events_grouped(std::string_view events) {
  std::vector<perf::EventGroup> groups;
  std::optional<size_t> loose;
  for (perf::EventGroup& group : perf::parse_events(events)) {
    for (perf::Event& event : group.events) {
      if (event.tool == perf::ToolEvent::UserTime || event.tool == perf::ToolEvent::SystemTime)
        event.unsupported = "the kernel does not split a region's time; count task-clock";
    }
    if (group.events.size() > 1) {
      groups.push_back(std::move(group));
    } else if (loose) {
      groups[*loose].events.push_back(std::move(group.events[0]));
    } else {
      loose = groups.size();
      groups.push_back({std::move(group.events), true});
    }
  }
  return groups;
}

}  // namespace

class CounterGroup::State {
 public:
  explicit State(std::string_view events)
      : set(with_loose_events_grouped(events), {.threads = {static_cast<pid_t>(::syscall(SYS_gettid))}}) {}

  // A forked child shares the events, so it must not start or stop them, and it lacks the threads and rings.
  bool is_in_forked_child() const { return ::getpid() != owner_; }

  void enter() {
    if (depth_++ > 0 || is_in_forked_child()) return;
    entered_ns_ = now_ns();
    set.enable();
  }
  void leave() {
    if (--depth_ > 0 || is_in_forked_child()) return;
    set.disable();
    wall_ns_ += now_ns() - entered_ns_;
  }
  void reset() {
    if (is_in_forked_child()) return;
    start_ = set.read();
    wall_ns_ = 0;
    entered_ns_ = now_ns();
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (const counters::Counter& counter : set.counters()) names.push_back(counter.event.name);
    return names;
  }
  size_t index_of(std::string_view name) const {
    const std::vector<std::string> known = names();
    for (size_t i = 0; i < known.size(); ++i) {
      if (lower_case(known[i]) == lower_case(trim(name))) return i;
    }
    fail("'{}' is not among the counted events: {}", name, comma_list(known));
  }
  const counters::Counter& counter(std::string_view name) const { return set.counters()[index_of(name)]; }

  counters::Count count(std::string_view name) {
    if (is_in_forked_child()) fail("only the process that made a CounterGroup can read it");
    if (counter(name).event.tool == perf::ToolEvent::Duration)
      return {static_cast<double>(wall_ns_ + (depth_ > 0 ? now_ns() - entered_ns_ : 0))};
    return set.counts_between(start_, set.read())[index_of(name)];
  }

  counters::CounterSet set;

 private:
  pid_t owner_ = ::getpid();
  counters::Snapshot start_;
  int depth_ = 0;
  uint64_t entered_ns_ = 0;
  uint64_t wall_ns_ = 0;
};

CounterGroup::Region::Region(State& state) : state_(&state) { state.enter(); }
CounterGroup::Region::Region(Region&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
CounterGroup::Region::~Region() {
  if (state_) state_->leave();
}

CounterGroup::CounterGroup(std::string_view events) : state_(std::make_unique<State>(events)) {}
CounterGroup::CounterGroup(CounterGroup&&) noexcept = default;
CounterGroup& CounterGroup::operator=(CounterGroup&&) noexcept = default;
CounterGroup::~CounterGroup() {
  if (state_ && state_->is_in_forked_child()) static_cast<void>(state_.release());
}

CounterGroup::Region CounterGroup::measure() { return Region{*state_}; }
void CounterGroup::reset() { state_->reset(); }
std::vector<std::string> CounterGroup::names() const { return state_->names(); }

std::optional<double> CounterGroup::value(std::string_view name) const {
  const std::optional<double> count = state_->count(name).value;
  if (!count) return std::nullopt;
  return *count * state_->counter(name).event.scale;
}

double CounterGroup::running_share(std::string_view name) const {
  const counters::Count count = state_->count(name);
  return count.value ? count.running_share() : 0;
}

bool CounterGroup::is_user_only(std::string_view name) const { return state_->counter(name).user_only; }

std::string CounterGroup::problem(std::string_view name) const {
  if (value(name)) return {};
  const counters::Counter& counter = state_->counter(name);
  return counter.is_supported() ? std::string{counters::why_not_counted(counter.event)}
                                : counter.event.unsupported;
}

}  // namespace scorch
