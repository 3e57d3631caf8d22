#pragma once

#include <memory>
#include <string>

#include "scorch/capture/records.h"

namespace scorch::capture {

// Writes a capture file. write() only encodes; a thread of the writer's own, with every signal blocked,
// compresses and stores what has gathered at least once a second. write() waits only when 64 MB are queued.
class CaptureWriter final : public RecordSink {
 public:
  // Borrows the descriptor, and writes the header at once. `name` is for messages. Throws Error.
  CaptureWriter(int fd, std::string name);
  // Stores what is pending, ignoring failure.
  ~CaptureWriter() override;

  // Safe to call from any thread. After a failure it drops the record.
  void write(const Record& record) override;

  // True once storing has failed; cheap. What was stored before stays readable, and finish() says why.
  bool failed() const;

  // Stores what is pending and ends the thread. Throws Error if anything could not be stored.
  void finish();

  uint64_t bytes_stored() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::capture
