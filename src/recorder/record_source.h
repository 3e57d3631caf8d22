#pragma once

#include <optional>

#include "scorch/capture/records.h"

namespace scorch::recorder {

// A queue of records in time order, which the drainer merges with the others. One thread uses it at a time.
class RecordSource {
 public:
  struct Front {
    uint64_t time_ns;
    bool is_old;  // it had already been taken in before the latest refresh()
  };

  virtual ~RecordSource() = default;

  // A descriptor that becomes readable when the source should be drained before the drainer's timer, or -1.
  virtual int wake_fd() const { return -1; }
  // Takes in the records that have been finished since the last call.
  virtual void refresh() = 0;
  // The oldest that has been taken in.
  virtual std::optional<Front> front() = 0;
  // Removes it, and writes whatever capture records it stands for.
  virtual void pop(capture::RecordSink& sink) = 0;
};

}  // namespace scorch::recorder
