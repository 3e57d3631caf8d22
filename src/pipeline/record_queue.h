#pragma once

#include <condition_variable>
#include <mutex>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::pipeline {

// Carries records from the thread that drains the kernel's rings to one other thread. A record costs a copy
// into a block that is used again and again.
//
// When it is full, samples are dropped and counted in a Lost record. Other records are never dropped, since
// later samples would then get wrong names: they have half as much room again, and beyond that write() waits.
class RecordQueue final : public capture::RecordSink {
 public:
  explicit RecordQueue(size_t most_bytes) : most_bytes_(most_bytes) {}

  void write(const capture::Record& record) override;
  // Says that nothing more will be written.
  void close();

  // Waits for records, and passes on a block of them in order. False once it is closed and empty.
  bool pass_next(capture::RecordSink& sink);

 private:
  struct Block {
    std::vector<capture::Record> records;  // their views point into `copies`
    MappedRegion copies;
    size_t copied_bytes = 0;
  };

  void append(const capture::Record& record);
  Block& block_with_room(size_t bytes);

  const size_t most_bytes_;
  std::mutex mutex_;  // guards what follows
  std::condition_variable has_records_, has_room_;
  std::vector<Block> filled_;  // oldest first; the last one may have room
  std::vector<Block> spare_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
  bool closed_ = false;
};

}  // namespace scorch::pipeline
