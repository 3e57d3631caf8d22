#include "group_opener.h"

#include <sched.h>

#include <algorithm>

#include "scorch/base/error.h"
#include "scorch/perf/open.h"
#include "scorch/perf/pmus.h"

namespace scorch::counters {
namespace {

bool allows_cpu(const perf::Encoding* pmu, int cpu) {
  return !pmu || pmu->cpus.empty() || std::binary_search(pmu->cpus.begin(), pmu->cpus.end(), cpu);
}

bool is_software(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT;
}

std::string why_refused(const perf_event_attr& attr, int error) {
  if (perf::is_permission_error(error)) return "permission was refused (see kernel.perf_event_paranoid)";
  if (error == ENOSYS) return "this kernel has no perf events";
  const bool on_core =
      attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE || attr.type == PERF_TYPE_RAW;
  static const bool no_core_pmu = perf::Pmus{}.cores().empty();
  if (on_core && no_core_pmu) return std::string{perf::kNoCorePmu};
  if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
    return std::string{is_software(attr) ? "this kernel has no such event" : perf::kNoSuchEvent};
  return "the kernel refused it: " + errno_text(error);
}

}  // namespace

std::vector<GroupOpener::Lane> GroupOpener::lanes(const std::vector<size_t>& members) const {
  const auto is_tied = [](const perf::Event& event) {
    return event.encodings.size() > 1 || !event.encodings[0].cpus.empty();
  };
  std::vector<Lane> lanes;
  std::vector<size_t> usable;
  for (const size_t counter : members) {
    const perf::Event& event = counters_[counter].event;
    if (event.encodings.empty() || !event.unsupported.empty()) continue;
    usable.push_back(counter);
    for (const perf::Encoding& encoding : event.encodings) {
      const auto same_pmu = [&](const Lane& lane) { return lane.pmu->pmu == encoding.pmu; };
      if (is_tied(event) && std::none_of(lanes.begin(), lanes.end(), same_pmu))
        lanes.push_back({{}, &encoding});
    }
  }
  const auto is_uncore = [](const Lane& lane) { return lane.pmu && lane.pmu->cpu_wide_only; };
  if (std::all_of(lanes.begin(), lanes.end(), is_uncore)) lanes.emplace_back();
  for (Lane& lane : lanes) {
    for (const size_t counter : usable) {
      const perf::Event& event = counters_[counter].event;
      for (size_t i = 0; i < event.encodings.size(); ++i) {
        if (is_tied(event) ? lane.pmu && lane.pmu->pmu == event.encodings[i].pmu : !is_uncore(lane))
          lane.members.push_back({counter, i});
      }
    }
  }
  std::erase_if(lanes, [](const Lane& lane) { return lane.members.empty(); });
  return lanes;
}

std::vector<Place> GroupOpener::places(const Lane& lane) const {
  std::vector<Place> places;
  const bool uncore = lane.pmu && lane.pmu->cpu_wide_only;
  if (uncore || target_.is_cpu_wide()) {
    for (const int cpu : uncore ? lane.pmu->cpus : target_.cpus) {
      if (allows_cpu(lane.pmu, cpu)) places.push_back({.cpu = cpu});
    }
  } else {
    for (const pid_t thread : threads_) places.push_back({.thread = thread});
  }
  return places;
}

perf_event_attr GroupOpener::attr_of(Member member) const {
  const Counter& counter = counters_[member.counter];
  perf_event_attr attr = counter.event.encodings[member.encoding].attr;
  if (counter.user_only) attr.exclude_kernel = attr.exclude_hv = 1;
  if (counter.event.is_scheduler_event()) attr.exclude_kernel = 0;
  return attr;
}

std::optional<GroupOpener::Failure> GroupOpener::open_lane(const Lane& lane,
                                                           std::vector<OpenGroup>& opened) const {
  const std::vector<Place> all = places(lane);
  for (size_t position = 0; position < all.size(); ++position) {
    const bool is_task = all[position].cpu < 0;
    const auto new_group = [&] {
      return KernelGroup{all[position], is_task && target_.inherit, is_task && target_.from_exec};
    };
    OpenGroup group{new_group(), {}, is_task ? std::optional{position} : std::nullopt};
    int error = 0;
    for (const Member member : lane.members) {
      error = group.events.add(attr_of(member));
      if (error == ESRCH) break;  // the thread has exited
      if (error == EMFILE || error == ENFILE)
        fail(
            "too many counters to open: each event takes a descriptor for each thread or CPU\n"
            "count fewer events, or raise the limit: ulimit -Hn");
      if (error != 0)
        return Failure{member, error, !group.events.empty() && new_group().add(attr_of(member)) == 0};
      group.counters.push_back(member.counter);
    }
    if (error == 0) opened.push_back(std::move(group));
  }
  return std::nullopt;
}

// A group may open and yet never run, as when the NMI watchdog holds a counter. So try it on this thread.
bool GroupOpener::gets_scheduled(const Lane& lane) const {
  const auto on_hardware = std::count_if(lane.members.begin(), lane.members.end(),
                                         [&](Member member) { return !is_software(attr_of(member)); });
  if (on_hardware < 2 || (lane.pmu && lane.pmu->cpu_wide_only) || !allows_cpu(lane.pmu, ::sched_getcpu()))
    return true;
  KernelGroup trial{{.thread = 0}, false, false};
  for (const Member member : lane.members) {
    if (trial.add(attr_of(member)) != 0) return true;
  }
  trial.enable();
  return trial.read()[0].running_ns > 0;
}

void GroupOpener::give_way(const Failure& failure) {
  Counter& counter = counters_[failure.member.counter];
  perf::Event& event = counter.event;
  const perf_event_attr attr = attr_of(failure.member);
  // Tracepoints, like scheduler events, fire in the kernel: in user mode they would count a false 0.
  const bool has_user_mode = !event.is_scheduler_event() && attr.type != PERF_TYPE_TRACEPOINT;
  const bool denied = perf::is_permission_error(failure.error);
  if (denied && has_user_mode && !counter.user_only && !event.modes_chosen) {
    counter.user_only = true;
  } else if (!denied && event.encodings.size() > 1 && !event.encodings[0].cpu_wide_only) {
    event.encodings.erase(event.encodings.begin() + static_cast<ptrdiff_t>(failure.member.encoding));
    event.some_cores_only = true;
  } else {
    // A PMU that cannot tell the modes apart rejects the fallback, and then the first refusal is the cause.
    const bool fallback_rejected = counter.user_only && failure.error == EINVAL && attr.type >= PERF_TYPE_MAX;
    counter.error = fallback_rejected ? EACCES : failure.error;
    event.unsupported = why_refused(attr, counter.error);
  }
}

std::vector<OpenGroup> GroupOpener::break_up(const std::vector<size_t>& members, bool weak) {
  std::vector<OpenGroup> opened;
  for (const size_t member : members) {
    Counter& counter = counters_[member];
    if (!counter.is_supported() || counter.event.encodings.empty()) continue;
    if (weak) {
      counter.ungrouped = true;
      for (OpenGroup& group : open({member}, false)) opened.push_back(std::move(group));
    } else {
      counter.no_room = true;
      counter.event.unsupported = "the group does not fit in the PMU's counters; with :W it may be split";
    }
  }
  return opened;
}

std::vector<OpenGroup> GroupOpener::open(const std::vector<size_t>& members, bool weak) {
  while (true) {
    std::vector<OpenGroup> opened;
    std::optional<Failure> failure;
    for (const Lane& lane : lanes(members)) {
      failure = open_lane(lane, opened);
      if (failure ? failure->opens_alone : weak && !gets_scheduled(lane)) {
        opened.clear();
        return break_up(members, weak);
      }
      if (failure) break;
    }
    if (!failure) return opened;
    give_way(*failure);
  }
}

}  // namespace scorch::counters
