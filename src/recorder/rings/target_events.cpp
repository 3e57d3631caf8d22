#include "target_events.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <set>

#include "proc.h"
#include "scorch/perf/open.h"
#include "scorch/perf/targets.h"
#include "scorch/recorder/diagnosis.h"

namespace scorch::recorder {
namespace {

constexpr bool kTracking = true, kSampling = false;
// A program that never stops starting threads would keep us scanning, though by now they all inherit.
constexpr int kMaxThreadScans = 8;

// In the order of the plan's read_format. Old kernels leave out the last.
struct EventCounts {
  uint64_t value, running_ns, lost;
};

EventCounts read_counts(int fd) {
  EventCounts counts{};
  return ::read(fd, &counts, sizeof counts) > 0 ? counts : EventCounts{};
}

}  // namespace

TargetEvents::TargetEvents(const RecordOptions& options, pid_t command, const SamplingPlan& plan,
                           const std::vector<Ring>& rings, capture::PerfDecoder& decoder)
    : sources_(plan.sources) {
  for (const Ring& ring : rings) ring_fds_[{ring.kind, ring.cpu}] = ring.fd.get();
  bool may_repeat = false;
  if (options.is_attached()) {
    may_repeat = attach(options);
  } else if (options.is_cpu_wide()) {
    open_all(kTracking, -1, false, Start::Disabled);
    open_all(kSampling, -1, false, Start::Disabled);
  } else {
    open_all(kTracking, command, true, Start::AtExec);
    open_all(kSampling, command, true, options.starts_paused() ? Start::Disabled : Start::AtExec);
  }

  std::vector<size_t> handles;
  for (const Source& source : sources_)
    handles.push_back(decoder.add_attr(source.attr, source.event, source.role));
  for (const auto& [id, source] : source_by_id_) decoder.add_id(id, handles[source]);
  if (!may_repeat) source_by_id_ = {};
}

bool TargetEvents::attach(const RecordOptions& options) {
  std::set<pid_t> whole;
  for (const pid_t id : options.pids) whole.insert(process_of(id));
  std::set<pid_t> owners = whole;
  for (const pid_t id : options.tids) owners.insert(process_of(id));
  processes_.assign(owners.begin(), owners.end());

  std::set<pid_t> seen;
  for (int scan = 0; scan < kMaxThreadScans; ++scan) {
    const size_t known = seen.size();
    for (const capture::Task task : tasks_of(processes_)) {
      if (!seen.insert(task.tid).second) continue;
      // Any thread of a process can map the code that a chosen one runs.
      open_all(kTracking, task.tid, true, Start::Disabled);
      if (whole.contains(task.pid) || std::count(options.tids.begin(), options.tids.end(), task.tid) != 0)
        open_all(kSampling, task.tid, whole.contains(task.pid), Start::Disabled);
    }
    if (seen.size() == known) return scan > 1;
  }
  return true;
}

void TargetEvents::open(size_t source, pid_t thread, bool inherit, Start start) {
  const Source& planned = sources_[source];
  perf_event_attr attr = planned.attr;
  attr.inherit = inherit;
  attr.enable_on_exec = start == Start::AtExec;
  for (const int cpu : planned.cpus) {
    UniqueFd fd = perf::open_event(attr, thread, cpu);
    if (!fd && errno == ESRCH) return;
    if (!fd) throw Error(explain({errno, planned.name, thread, attr.exclude_kernel == 0}));
    uint64_t id = 0;
    if (::ioctl(fd.get(), PERF_EVENT_IOC_ID, &id) != 0 ||
        ::ioctl(fd.get(), PERF_EVENT_IOC_SET_OUTPUT, ring_fds_.at({planned.ring, cpu})) != 0) {
      if (errno == ENODEV || errno == ESRCH) return;
      fail_errno("cannot connect {} to its ring on CPU {}", planned.name, cpu);
    }
    // All but samples share one layout, so the decoder need not know the others' ids.
    if (planned.role != capture::EventRole::Tracking) source_by_id_[id] = source;
    descriptors_.add(std::move(fd), {source, cpu});
  }
}

void TargetEvents::open_all(bool tracking, pid_t thread, bool inherit, Start start) {
  for (size_t source = 0; source < sources_.size(); ++source) {
    if (sources_[source].tracks() == tracking) open(source, thread, inherit, start);
  }
}

// A thread born during the call may inherit the old state, and hand it on to every later thread once the
// kernel swaps its events with its parent's. A second pass reaches it.
void TargetEvents::switch_events(bool tracking, bool enabled) {
  constexpr useconds_t kForkMicroseconds = 500;
  if (std::ranges::count(sources_, tracking, &Source::tracks) == 0) return;
  for (int pass = 0; pass < 2; ++pass) {
    if (pass > 0) ::usleep(kForkMicroseconds);
    descriptors_.for_each([&](int fd, EventDescriptors::Label label) {
      if (sources_[label.source].tracks() == tracking)
        ::ioctl(fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    });
  }
}

void TargetEvents::enable_tracking() { switch_events(kTracking, true); }

void TargetEvents::enable_sampling(bool enabled) { switch_events(kSampling, enabled); }

void TargetEvents::signal_samples_to(int cpu, pid_t thread) {
  const f_owner_ex owner{F_OWNER_TID, thread};
  descriptors_.for_each([&](int fd, EventDescriptors::Label label) {
    if (label.cpu != cpu || sources_[label.source].ring != RingKind::Steady) return;
    if (thread != 0) ::fcntl(fd, F_SETOWN_EX, &owner);
    ::fcntl(fd, F_SETFL, thread != 0 ? O_ASYNC : 0);
  });
}

uint64_t TargetEvents::running_ns() {
  uint64_t total_ns = 0;
  descriptors_.for_each([&](int fd, EventDescriptors::Label label) {
    const Source& source = sources_[label.source];
    if (source.role == capture::EventRole::Samples && source.event == 0)
      total_ns += read_counts(fd).running_ns;
  });
  return total_ns;
}

uint64_t TargetEvents::lost_records(const std::array<bool, kRingKinds>& chosen) {
  uint64_t total = 0;
  descriptors_.for_each([&](int fd, EventDescriptors::Label label) {
    if (chosen[static_cast<size_t>(sources_[label.source].ring)]) total += read_counts(fd).lost;
  });
  return total;
}

}  // namespace scorch::recorder
