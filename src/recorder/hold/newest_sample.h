#pragma once

#include <linux/perf_event.h>

#include <optional>

#include "scorch/capture/records.h"

namespace scorch::recorder {

// Looks at the samples in a ring that another thread is draining, and takes nothing out.
class NewestSample {
 public:
  struct Head {
    capture::Task task;
    uint64_t time_ns = 0;
    uint64_t stack_pointer = 0;  // 0 without user registers
    bool in_kernel = false;
  };

  // The ring is borrowed. `attr` is that of the events that write to it.
  NewestSample(const perf_event_mmap_page& control, Bytes data, const perf_event_attr& attr)
      : control_(control), data_(data), attr_(attr) {}

  // The last one that was written since the previous call, unless it has been drained.
  std::optional<Head> find();
  // Whether the ring is a quarter full.
  bool is_filling() const;

 private:
  uint64_t word_at(uint64_t position) const;
  Head read_head(uint64_t position, const perf_event_header& header) const;

  const perf_event_mmap_page& control_;
  Bytes data_;
  perf_event_attr attr_;
  uint64_t seen_ = 0;
};

}  // namespace scorch::recorder
