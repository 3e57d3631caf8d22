#include "kernel_group.h"

#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "scorch/perf/open.h"

namespace scorch::counters {

int KernelGroup::add(perf_event_attr attr) {
  attr.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.sample_period = 0;
  attr.freq = 0;
  attr.precise_ip = 0;  // it qualifies samples, and x86 refuses it on an event that takes none
  attr.inherit = inherit_;
  attr.disabled = empty();
  attr.enable_on_exec = empty() && from_exec_;
  if (!empty()) attr.pinned = attr.exclusive = 0;  // only a leader may ask for these
  UniqueFd event = perf::open_event(attr, place_.thread, place_.cpu, empty() ? -1 : events_[0].get());
  uint64_t id = 0;
  if (!event || ::ioctl(event.get(), PERF_EVENT_IOC_ID, &id) != 0) return errno;
  events_.push_back(std::move(event));
  ids_.push_back(id);
  return 0;
}

void KernelGroup::enable() const {
  if (!from_exec_) ::ioctl(events_[0].get(), PERF_EVENT_IOC_ENABLE, 0);
}

void KernelGroup::disable() const { ::ioctl(events_[0].get(), PERF_EVENT_IOC_DISABLE, 0); }

std::vector<RawCount> KernelGroup::read() const {
  enum Word { kMembers, kEnabled, kRunning, kFirstValue };  // then a value and an id for each member
  constexpr int kAttempts = 1000;
  std::vector<uint64_t> words(kFirstValue + 2 * ids_.size());
  const auto size = static_cast<ssize_t>(words.size() * sizeof words[0]);
  ssize_t got = -1;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    got = ::read(events_[0].get(), words.data(), size);
    // ECHILD: a child is part of the way through inheriting or dropping the group.
    if (got >= 0 || (errno != ECHILD && errno != EINTR)) break;
    ::sched_yield();
  }
  std::vector<RawCount> counts(ids_.size(), {.spoilt = true});
  if (got != size) return counts;  // a pinned group that lost its counters reads nothing
  for (size_t word = kFirstValue; word < words.size(); word += 2) {
    const auto id = std::find(ids_.begin(), ids_.end(), words[word + 1]);
    if (id != ids_.end()) counts[id - ids_.begin()] = {words[word], words[kEnabled], words[kRunning]};
  }
  return counts;
}

}  // namespace scorch::counters
