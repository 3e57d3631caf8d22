#include "event_rings.h"

#include "scorch/base/byte_cursor.h"

namespace scorch::recorder {

EventRings::EventRings(const RecordOptions& options, pid_t command, SamplingPlan plan)
    : plan_(std::move(plan)),
      rings_(map_rings(plan_, options.ring_bytes)),
      events_(options, command, plan_, rings_, decoder_) {
  for (size_t ring = 0; ring < rings_.size(); ++ring) {
    sources_.emplace_back(
        rings_[ring].reader(), rings_[ring].fd.get(), decoder_,
        [this, ring](Bytes record, capture::RecordSink& sink) { decode(record, ring, sink); });
  }
}

std::vector<RecordSource*> EventRings::sources() {
  std::vector<RecordSource*> all;
  for (RingSource& source : sources_) all.push_back(&source);
  return all;
}

void EventRings::decode(Bytes record, size_t ring, capture::RecordSink& sink) {
  ByteCursor in(record);
  if (in.read<perf_event_header>().type == PERF_RECORD_LOST) {
    in.skip(sizeof(uint64_t));  // the event's id
    lost_written_ += in.read<uint64_t>();
    if (on_lost_tracking && rings_[ring].kind == plan_.sources.front().ring) on_lost_tracking();
  }
  if (events_.repeatable_sources().empty() || !is_repeat(record, ring)) decoder_.decode(record, sink);
}

// Other kinds of record do no harm when they come twice.
bool EventRings::is_repeat(Bytes record, size_t ring) {
  ByteCursor in(record);
  const uint32_t type = in.read<perf_event_header>().type;
  const auto id = in.read<uint64_t>();
  if (type == PERF_RECORD_EXIT) chosen_ids_.erase(in.read<int32_t>());  // the tid follows two pids
  if (type != PERF_RECORD_SAMPLE) return false;
  in.skip(sizeof(uint64_t));  // the address
  const uint64_t slot = uint64_t{ring} << 32 | events_.repeatable_sources().at(id);
  return chosen_ids_[in.read<capture::Task>().tid].try_emplace(slot, id).first->second != id;
}

// A LOST record comes only ahead of a later one, so the last losses show only in the events' own counts.
// Some kernels also count there the ticks that a clock skipped, which lose nothing, so a count is trusted
// only where a ring has been full.
void EventRings::write_last_losses(capture::RecordSink& sink) {
  std::array<bool, kRingKinds> overflowed{};
  uint64_t tears = 0;
  for (size_t ring = 0; ring < rings_.size(); ++ring) {
    overflowed[static_cast<size_t>(rings_[ring].kind)] |= sources_[ring].reader().may_have_overflowed();
    tears += sources_[ring].reader().tears();
  }
  const uint64_t counted = events_.lost_records(overflowed);
  const uint64_t unwritten = counted - std::min(counted, lost_written_) + tears;
  if (unwritten != 0) sink.write(capture::Lost{unwritten});
}

}  // namespace scorch::recorder
