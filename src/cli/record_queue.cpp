#include "record_queue.h"

#include <utility>

namespace scorch::cli {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{64} << 20;

}  // namespace

void RecordQueue::write(const capture::Record& record) {
  const std::lock_guard lock(mutex_);
  if (bytes_ > kMaxQueuedBytes && std::holds_alternative<capture::Sample>(record)) {
    ++dropped_;
    return;
  }
  bytes_ += entries_.emplace_back(record).memory_bytes();
}

void RecordQueue::drain_into(std::initializer_list<capture::RecordSink*> sinks) {
  std::unique_lock lock(mutex_);
  const std::vector<Entry> entries = std::exchange(entries_, {});
  const uint64_t dropped = std::exchange(dropped_, 0);
  bytes_ = 0;
  lock.unlock();
  for (capture::RecordSink* sink : sinks) {
    for (const Entry& entry : entries) sink->write(entry.get());
    if (dropped > 0) sink->write(capture::Lost{dropped});
  }
}

}  // namespace scorch::cli
