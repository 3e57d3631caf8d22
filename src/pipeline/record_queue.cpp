#include "record_queue.h"

#include <algorithm>
#include <chrono>

#include "scorch/capture/owned.h"

namespace scorch::pipeline {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 20;
constexpr size_t kBlockRecords = 2048;
constexpr size_t kMostSpareBlocks = 4;
constexpr std::chrono::microseconds kGatheringTime{300};

size_t in_whole_words(size_t bytes) { return (bytes + 7) & ~size_t{7}; }

}  // namespace

void RecordQueue::write(const capture::Record& record) {
  std::unique_lock lock(mutex_);
  if (bytes_ >= most_bytes_ && std::holds_alternative<capture::Sample>(record)) {
    ++dropped_;
    return;
  }
  has_room_.wait(lock, [this] { return bytes_ < most_bytes_ + most_bytes_ / 2; });
  const bool was_empty = filled_.empty();
  if (dropped_ != 0) append(capture::Lost{std::exchange(dropped_, 0)});
  append(record);
  lock.unlock();
  if (was_empty) has_records_.notify_one();
}

void RecordQueue::append(const capture::Record& record) {
  capture::Record copy = record;
  size_t bytes = 0;
  capture::for_each_view(copy,
                         [&](const auto& view) { bytes += in_whole_words(std::span(view).size_bytes()); });
  Block& block = block_with_room(bytes);
  capture::for_each_view(copy, [&](auto& view) {
    if (view.empty()) return;
    const size_t size = std::span(view).size_bytes();
    void* place = std::memcpy(&block.copies.bytes()[block.copied_bytes], view.data(), size);
    view = {static_cast<decltype(view.data())>(place), view.size()};
    block.copied_bytes += in_whole_words(size);
  });
  block.records.push_back(std::move(copy));
  bytes_ += sizeof copy + bytes;
}

RecordQueue::Block& RecordQueue::block_with_room(size_t bytes) {
  const auto has_room = [&](const Block& block) {
    return block.records.size() < kBlockRecords && block.copied_bytes + bytes <= block.copies.bytes().size();
  };
  if (!filled_.empty() && has_room(filled_.back())) return filled_.back();
  if (!spare_.empty()) {
    filled_.push_back(std::move(spare_.back()));
    spare_.pop_back();
  } else {
    filled_.emplace_back().records.reserve(kBlockRecords);
  }
  Block& block = filled_.back();
  // Twice the need, so that a stack that deepens does not map a new block for each sample.
  if (!has_room(block) || block.copies.bytes().empty())
    block.copies = MappedRegion::anonymous(std::max(kBlockBytes, 2 * bytes));
  return block;
}

void RecordQueue::close() {
  const std::lock_guard lock(mutex_);
  if (dropped_ != 0) append(capture::Lost{std::exchange(dropped_, 0)});
  closed_ = true;
  has_records_.notify_one();
}

bool RecordQueue::pass_next(capture::RecordSink& sink) {
  std::unique_lock lock(mutex_);
  if (filled_.empty()) {
    has_records_.wait(lock, [this] { return closed_ || !filled_.empty(); });
    // The writer has only begun its batch. Taking one record at a time would cost a wake-up for each.
    has_records_.wait_for(lock, kGatheringTime, [this] { return closed_; });
  }
  if (filled_.empty()) return false;
  Block block = std::move(filled_.front());
  filled_.erase(filled_.begin());
  bytes_ -= block.records.size() * sizeof(capture::Record) + block.copied_bytes;
  lock.unlock();
  has_room_.notify_one();

  for (const capture::Record& record : block.records) sink.write(record);
  block.records.clear();
  block.copied_bytes = 0;
  lock.lock();
  if (spare_.size() < kMostSpareBlocks) spare_.push_back(std::move(block));
  lock.unlock();  // a block that is not kept is unmapped outside the lock
  return true;
}

}  // namespace scorch::pipeline
