#include "scorch/perf/ring_reader.h"

#include <algorithm>

namespace scorch::perf {

RingReader::RingReader(perf_event_mmap_page& control, Bytes data)
    : control_(&control),
      data_(data),
      tail_(control.data_tail),
      head_(tail_),
      previous_head_(tail_),
      refreshed_tail_(tail_) {}

void RingReader::refresh() {
  previous_head_ = head_;
  // Pairs with the kernel's barrier between writing a record and moving the head.
  head_ = __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
  may_have_overflowed_ |= head_ - refreshed_tail_ + UINT16_MAX > data_.size();
  refreshed_tail_ = tail_;
}

void RingReader::pop() { release_to(tail_ + front_.size()); }

void RingReader::load_front() {
  const uint64_t available = head_ - tail_;
  perf_event_header header{};
  if (available >= sizeof header && available <= data_.size())
    std::memcpy(&header, contiguous(sizeof header).data(), sizeof header);
  if (header.size >= sizeof header && header.size <= available) {
    front_ = contiguous(header.size);
  } else {
    ++tears_;
    release_to(head_);
  }
}

Bytes RingReader::contiguous(size_t size) {
  const Bytes to_end = data_.subspan(tail_ & (data_.size() - 1));
  if (size <= to_end.size()) return to_end.first(size);
  joined_.assign(to_end.begin(), to_end.end());
  joined_.insert(joined_.end(), data_.data(), data_.data() + (size - to_end.size()));
  return joined_;
}

void RingReader::release_to(uint64_t position) {
  tail_ = position;
  front_ = {};
  // Our reads of the record must be over before the kernel may overwrite it.
  __atomic_store_n(&control_->data_tail, tail_, __ATOMIC_RELEASE);
}

}  // namespace scorch::perf
