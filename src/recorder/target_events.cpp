#include "target_events.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <map>
#include <set>

#include "proc.h"
#include "scorch/perf/open.h"
#include "scorch/perf/targets.h"
#include "scorch/recorder/diagnosis.h"

namespace scorch::recorder {
namespace {

constexpr size_t kTrackingSource = 0;
// A program that never stops starting threads would keep us scanning, though by now they all inherit.
constexpr int kMaxThreadScans = 8;

bool is_among(const std::vector<pid_t>& ids, pid_t id) { return std::count(ids.begin(), ids.end(), id) != 0; }

}  // namespace

class TargetEvents::Opener {
 public:
  Opener(const SamplingPlan& plan, const std::vector<Ring>& rings, capture::PerfDecoder& decoder,
         EventDescriptors& descriptors)
      : sources_(plan.sources), decoder_(decoder), descriptors_(descriptors) {
    for (const Ring& ring : rings) ring_fds_[{ring.kind, ring.cpu}] = ring.fd.get();
    for (const Source& source : sources_)
      handles_.push_back(decoder.add_attr(source.attr, source.event, source.role));
  }

  // `thread` is -1 for whole CPUs. One that has exited is passed over.
  void open_tracking(pid_t thread, bool from_exec) { open(kTrackingSource, thread, thread != -1, from_exec); }
  void open_sampling(pid_t thread, bool inherit, bool from_exec) {
    for (size_t index = kTrackingSource + 1; index < sources_.size(); ++index)
      open(index, thread, inherit, from_exec);
  }

  std::unordered_map<uint64_t, size_t> source_by_id;

 private:
  void open(size_t index, pid_t thread, bool inherit, bool from_exec) {
    const Source& source = sources_[index];
    perf_event_attr attr = source.attr;
    attr.inherit = inherit;
    attr.enable_on_exec = from_exec;
    for (const int cpu : source.cpus) {
      UniqueFd fd = perf::open_event(attr, thread, cpu);
      if (!fd && errno == ESRCH) return;
      if (!fd) throw Error(explain({errno, source.name, thread, attr.exclude_kernel == 0}));
      uint64_t id = 0;
      if (::ioctl(fd.get(), PERF_EVENT_IOC_ID, &id) != 0 ||
          ::ioctl(fd.get(), PERF_EVENT_IOC_SET_OUTPUT, ring_fds_.at({source.ring, cpu})) != 0) {
        if (errno == ENODEV || errno == ESRCH) return;
        fail_errno("cannot connect {} to its ring on CPU {}", source.name, cpu);
      }
      decoder_.add_id(id, handles_[index]);
      source_by_id[id] = index;
      descriptors_.add(std::move(fd), index);
    }
  }

  const std::vector<Source>& sources_;
  capture::PerfDecoder& decoder_;
  EventDescriptors& descriptors_;
  std::map<std::pair<RingKind, int>, int> ring_fds_;
  std::vector<size_t> handles_;
};

TargetEvents::TargetEvents(const RecordOptions& options, pid_t command, const SamplingPlan& plan,
                           const std::vector<Ring>& rings, capture::PerfDecoder& decoder) {
  Opener opener(plan, rings, decoder, descriptors_);
  if (options.is_cpu_wide() || command != 0) {
    const bool held = command != 0;
    opener.open_tracking(held ? command : -1, held);
    opener.open_sampling(held ? command : -1, held, held && !options.starts_paused());
    return;
  }

  std::vector<pid_t> whole;
  for (const pid_t id : options.pids) whole.push_back(process_of(id));
  std::set<pid_t> owners(whole.begin(), whole.end());
  for (const pid_t id : options.tids) owners.insert(process_of(id));
  processes_.assign(owners.begin(), owners.end());

  std::set<pid_t> opened;
  for (int scan = 0; scan < kMaxThreadScans; ++scan) {
    const size_t known = opened.size();
    for (const pid_t process : processes_) {
      for (const pid_t thread : perf::threads_of(process)) {
        if (!opened.insert(thread).second) continue;
        // Any thread of a process can map the code that a chosen one runs.
        opener.open_tracking(thread, false);
        if (is_among(whole, process) || is_among(options.tids, thread))
          opener.open_sampling(thread, is_among(whole, process), false);
      }
    }
    if (opened.size() == known) break;
    if (scan > 0) repeatable_sources_ = opener.source_by_id;
  }
}

void TargetEvents::enable_tracking() {
  descriptors_.for_each([](int fd, size_t source) {
    if (source == kTrackingSource) ::ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
  });
}

void TargetEvents::enable_sampling(bool enabled) {
  descriptors_.for_each([=](int fd, size_t source) {
    if (source != kTrackingSource) ::ioctl(fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
  });
}

uint64_t TargetEvents::lost_records() {
  uint64_t total = 0;
  descriptors_.for_each([&](int fd, size_t) {
    struct {
      uint64_t value, lost;
    } counts{};
    if (::read(fd, &counts, sizeof counts) == sizeof counts) total += counts.lost;
  });
  return total;
}

}  // namespace scorch::recorder
