#pragma once

#include <mutex>
#include <vector>

#include "scorch/capture/owned.h"

namespace scorch::cli {

// Holds copies of records, so that the thread that drains the kernel's rings never waits for a resolver.
// When it is full, samples are dropped and counted as lost.
class RecordQueue final : public capture::RecordSink {
 public:
  void write(const capture::Record& record) override;
  // Passes on what has gathered, in order. May run beside write().
  void drain_into(std::initializer_list<capture::RecordSink*> sinks);

 private:
  using Entry = capture::Owned<capture::Record>;

  std::mutex mutex_;
  std::vector<Entry> entries_;
  size_t bytes_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace scorch::cli
