#pragma once

#include <linux/perf_event.h>

#include <memory>

#include "scorch/capture/records.h"

namespace scorch::capture {

// What an event's records stand for. Mappings, names, forks, exits and switches are decoded for all.
enum class EventRole : uint8_t {
  Samples,
  Blocking,  // its samples are Sample::blocking
  Tracking,  // its samples are dropped
};

// Whether its periods are nanoseconds.
inline bool is_clock(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

// Turns the kernel's perf records, from a ring or from perf.data, into capture records. A `record` starts
// with its perf_event_header, is contiguous and need not be aligned. One that is too short throws Error.
class PerfDecoder {
 public:
  explicit PerfDecoder(Arch arch = kHostArch);
  ~PerfDecoder();

  // Returns a handle for add_id. `event` indexes Session::events. With more than one attr, all need
  // PERF_SAMPLE_IDENTIFIER, or PERF_SAMPLE_ID at the same place.
  size_t add_attr(const perf_event_attr& attr, uint8_t event, EventRole role = EventRole::Samples);
  // `id` is from PERF_EVENT_IOC_ID; inherited events report their ancestor's. Not needed for a single attr.
  void add_id(uint64_t id, size_t attr);

  // Reads only the id and the time. 0 when the record has none.
  uint64_t time_of(Bytes record) const;

  // Writes nothing for a type that has no counterpart, and a sample for each member of a sampled group.
  // A Mapping has the kernel's build id or else its inode; an UNTHROTTLE gives Throttled.
  void decode(Bytes record, RecordSink& sink);

  // Writes the samples that still wait for deferred user frames, if an attr asked for those.
  void finish(RecordSink& sink);

  // Samples that were dropped because no attr has their id.
  uint64_t unknown_samples() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::capture
