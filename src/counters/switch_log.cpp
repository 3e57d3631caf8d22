#include "switch_log.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/clock.h"
#include "scorch/base/signal_free_thread.h"
#include "scorch/perf/open.h"
#include "scorch/perf/targets.h"

namespace scorch::counters {
namespace {

constexpr size_t kLargestRingBytes = size_t{128} << 10;
constexpr uint64_t kFormatLost = 1U << 4;  // PERF_FORMAT_LOST, from Linux 6.0

// What ends every record.
struct Trailer {
  uint32_t pid, tid;
  uint64_t time_ns;
};

perf_event_attr idle_attr() {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_DUMMY;
  attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  attr.sample_id_all = attr.disabled = attr.exclude_kernel = attr.exclude_hv = attr.use_clockid = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

}  // namespace

std::unique_ptr<SwitchLog> SwitchLog::open(const Target& target, const std::vector<pid_t>& threads) {
  auto log = std::make_unique<SwitchLog>();
  log->from_exec_ = target.from_exec;
  log->stop_.reset(::eventfd(0, EFD_CLOEXEC));
  if (!log->stop_) return nullptr;
  for (const int cpu : perf::online_cpus()) {
    if (!log->add_ring(cpu)) return nullptr;
  }
  // The thread starts before there are events for it to inherit.
  try {
    log->drainer_ = signal_free_thread([owner = log.get()] { owner->keep_draining(); });
  } catch (const std::system_error&) {
    return nullptr;
  }
  for (const pid_t thread : threads) {
    for (const Ring& ring : log->rings_) {
      if (!log->add_event(target, thread, ring) && errno != ESRCH) return nullptr;
    }
  }
  return log;
}

SwitchLog::~SwitchLog() {
  if (!drainer_.joinable()) return;
  ::eventfd_write(stop_.get(), 1);
  drainer_.join();
}

bool SwitchLog::add_ring(int cpu) {
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  for (size_t bytes = kLargestRingBytes; bytes >= page; bytes /= 2) {
    perf_event_attr attr = idle_attr();
    attr.watermark = 1;
    attr.wakeup_watermark = static_cast<uint32_t>(bytes / 4);
    UniqueFd owner = perf::open_event(attr, 0, cpu);
    if (!owner) return false;
    void* start = ::mmap(nullptr, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
    if (start == MAP_FAILED) continue;  // over the limit on locked memory
    perf::RingReader reader{*static_cast<perf_event_mmap_page*>(start),
                            {static_cast<std::byte*>(start) + page, bytes}};
    rings_.push_back({cpu, std::move(owner), MappedRegion{start, page + bytes}, std::move(reader)});
    return true;
  }
  return false;
}

bool SwitchLog::add_event(const Target& target, pid_t thread, const Ring& ring) {
  perf_event_attr attr = idle_attr();
  attr.context_switch = attr.task = 1;
  attr.inherit = target.inherit;
  attr.enable_on_exec = target.from_exec;
  attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | (reads_lost_ ? kFormatLost : 0);
  UniqueFd event = perf::open_event(attr, thread, ring.cpu);
  if (!event && errno == EINVAL && std::exchange(reads_lost_, false)) return add_event(target, thread, ring);
  if (!event || ::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.owner.get()) != 0) return false;
  events_.push_back(std::move(event));
  return true;
}

void SwitchLog::enable() const {
  if (from_exec_) return;
  for (const UniqueFd& event : events_) ::ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0);
}

void SwitchLog::disable() const {
  for (const UniqueFd& event : events_) ::ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
}

void SwitchLog::keep_draining() {
  constexpr int kPatienceMs = 100;
  std::vector<pollfd> watched{{stop_.get(), POLLIN, 0}};
  for (const Ring& ring : rings_) watched.push_back({ring.owner.get(), POLLIN, 0});
  while (::poll(watched.data(), watched.size(), kPatienceMs) < 0 || watched[0].revents == 0) {
    // A hang-up, from the exit of the thread that opened the rings, stays set.
    for (pollfd& each : watched) {
      if ((each.revents & ~POLLIN) != 0) each.fd = -1;
    }
    const std::lock_guard lock{mutex_};
    drain();
  }
}

void SwitchLog::drain() {
  struct Sighting {
    uint64_t time_ns;
    uint32_t thread;
    int cpu;
    bool exited;
  };
  std::vector<Sighting> sightings;
  // Whatever a thread did before a record from before this moment is in the rings too.
  const uint64_t horizon_ns = now_ns();
  for (Ring& ring : rings_) {
    for (ring.reader.refresh(); !ring.reader.front().empty(); ring.reader.pop()) {
      const Bytes record = ring.reader.front();
      ByteCursor fields{record};
      const auto header = fields.read<perf_event_header>();
      const auto trailer = ByteCursor{record, record.size() - sizeof(Trailer)}.read<Trailer>();
      if (trailer.time_ns > horizon_ns && header.type != PERF_RECORD_LOST) break;
      if (header.type == PERF_RECORD_LOST) {
        fields.skip(sizeof(uint64_t));  // the event's id
        lost_ += fields.read<uint64_t>();
      } else if (header.type != PERF_RECORD_FORK) {
        sightings.push_back({trailer.time_ns, trailer.tid, ring.cpu, header.type == PERF_RECORD_EXIT});
        switches_ += header.type == PERF_RECORD_SWITCH && (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
      }
    }
  }
  std::stable_sort(sightings.begin(), sightings.end(),
                   [](const Sighting& a, const Sighting& b) { return a.time_ns < b.time_ns; });
  for (const Sighting& sighting : sightings) {
    const auto last = last_cpu_.try_emplace(sighting.thread, sighting.cpu).first;
    migrations_ += std::exchange(last->second, sighting.cpu) != sighting.cpu;
    if (sighting.exited) last_cpu_.erase(last);
  }
}

SwitchLog::Counts SwitchLog::read() {
  uint64_t running_ns = 0, lost = 0;
  for (const UniqueFd& event : events_) {
    struct {
      uint64_t value, running_ns, lost;
    } reading{};
    if (::read(event.get(), &reading, sizeof reading) < 0) continue;
    running_ns += reading.running_ns;
    lost += reading.lost;
  }
  const std::lock_guard lock{mutex_};
  drain();
  lost = std::max(lost, lost_);
  // A switch is two records, out and in, so lost ones still count. Where the thread went is unknown.
  return {{switches_ + lost / 2, running_ns, running_ns}, {migrations_, running_ns, running_ns, lost > 0}};
}

}  // namespace scorch::counters
