#include "cpu_events.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "cpu_plan.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/perf/open.h"

namespace scorch::recorder::bpf {
namespace {

UniqueFd open_on_cpu(const perf_event_attr& attr, const std::string& name, int cpu, const Ring* ring) {
  UniqueFd event = perf::open_event(attr, -1, cpu);
  if (!event || (ring != nullptr && ::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, ring->fd.get()) != 0))
    throw SamplerUnavailable(explain({errno, name, -1, attr.exclude_kernel == 0}));
  return event;
}

}  // namespace

CpuEvents::CpuEvents(const RecordOptions& options)
    : plan_(plan_cpus(options)),
      rings_(map_rings(plan_, wanted_ring_bytes(options, plan_))),
      program_(settings_for(options, plan_, rings_), entries_for(options, plan_)) {
  decoder_.add_attr(plan_.sources.front().attr, 0, capture::EventRole::Tracking);
  for (const char* entry : scheduler_entries(options)) program_.attach(entry);
  for (const Source& source : plan_.sources) {
    if (holds_samples(source.ring)) open_sampled(source);
  }
  for (const Ring& ring : rings_) open_reader(ring);
}

const Ring& CpuEvents::ring_for(RingKind kind, int cpu) const {
  return *std::find_if(rings_.begin(), rings_.end(),
                       [&](const Ring& ring) { return ring.kind == kind && ring.cpu == cpu; });
}

void CpuEvents::open_reader(const Ring& ring) {
  const Source& tracking = plan_.sources.front();
  perf_event_attr attr = tracking.attr;
  if (holds_samples(ring.kind)) {
    attr = dummy_event();
    attr.config = PERF_COUNT_SW_BPF_OUTPUT;
    attr.sample_type = MessageDecoder::output_sample_type();
    attr.sample_period = 1;
    attr.read_format = tracking.attr.read_format;
  }
  attr.disabled = 0;
  Reader& reader = readers_.emplace_back();
  reader.writer = open_on_cpu(attr, tracking.name, ring.cpu, &ring);
  if (holds_samples(ring.kind)) program_.set("rings", ring.cpu, reader.writer.get());
  reader.source.emplace(ring.reader(), ring.fd.get(), decoder_,
                        [this, &reader, &ring](Bytes record, capture::RecordSink& sink) {
                          ByteCursor in(record);
                          const uint32_t type = in.read<perf_event_header>().type;
                          if (type == PERF_RECORD_SAMPLE) return reader.messages.decode(record, on_snapshot);
                          if (type == PERF_RECORD_LOST) {
                            in.skip(sizeof(uint64_t));  // the event's id
                            lost_written_ += in.read<uint64_t>();
                            if (tracks_tasks(ring.kind)) on_lost_tracking();
                          }
                          decoder_.decode(record, sink);
                        });
}

void CpuEvents::open_sampled(const Source& source) {
  perf_event_attr attr = source.attr;
  Cookie cookie{.fields = {.event = source.event}};
  // The program can have a precise event's chain only if the kernel takes all of it.
  attr.sample_type = dummy_event().sample_type | (attr.precise_ip != 0 ? PERF_SAMPLE_CALLCHAIN : 0);
  attr.exclude_callchain_kernel = attr.exclude_callchain_user = 0;
  // The program must see every tick, to know which were skipped.
  if (attr.type == PERF_TYPE_SOFTWARE) attr.exclude_idle = 0;

  if (capture::is_clock(attr)) {
    cookie.fields.weight = clock_period_ns(source.attr);
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.freq = 0;
    for (const uint64_t period_ns : timer_periods_ns(cookie.fields.weight)) {
      attr.sample_period = period_ns;
      add_sampled(attr, source, cookie);
      cookie.fields.timer = 1;
    }
    return;
  }
  if (is_counted_by_program(attr)) {
    attr.freq = 0;
    attr.sample_period = 1;
  }
  if (attr.type != PERF_TYPE_TRACEPOINT) return add_sampled(attr, source, cookie);
  tracepoints_.push_back(open_on_cpu(attr, source.name, source.cpus.front(), nullptr));
  program_.attach("on_tracepoint", tracepoints_.back(), cookie);
}

// Such an event writes nothing to its ring but the times when it was throttled.
void CpuEvents::add_sampled(perf_event_attr attr, const Source& source, Cookie cookie) {
  for (const int cpu : source.cpus) {
    sampled_.push_back(open_on_cpu(attr, source.name, cpu, &ring_for(source.ring, cpu)));
    program_.attach("on_sample", sampled_.back(), cookie);
  }
}

std::vector<RecordSource*> CpuEvents::sources() {
  std::vector<RecordSource*> all;
  for (Reader& reader : readers_) all.push_back(&*reader.source);
  return all;
}

void CpuEvents::watch_since(uint64_t since_ns) {
  for (const Ring& ring : rings_) {
    if (holds_samples(ring.kind)) program_.set("watched_cpus", ring.cpu, since_ns);
  }
  for (const UniqueFd& event : sampled_)
    ::ioctl(event.get(), since_ns != 0 ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void CpuEvents::write_unsampled(uint64_t time_ns, capture::RecordSink& sink) {
  const int map = program_.map("unsampled");
  Ids ids{};
  uint64_t missed_ns = 0;
  while (::bpf_map_get_next_key(map, nullptr, &ids) == 0 &&
         ::bpf_map_lookup_and_delete_elem(map, &ids, &missed_ns) == 0)
    sink.write(capture::Unsampled{time_ns, {ids.pid, ids.tid}, missed_ns});
}

void CpuEvents::write_last_losses(capture::RecordSink& sink) {
  uint64_t counted = 0, tears = 0;
  for (const Reader& reader : readers_) {
    struct {
      uint64_t value, running_ns, lost;
    } counts{};
    if (::read(reader.writer.get(), &counts, sizeof counts) == sizeof counts) counted += counts.lost;
    tears += reader.source->reader().tears();
  }
  const uint64_t unwritten = counted - std::min(counted, lost_written_) + tears;
  if (unwritten != 0) sink.write(capture::Lost{unwritten});
}

}  // namespace scorch::recorder::bpf
