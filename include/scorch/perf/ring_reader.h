#pragma once

#include <linux/perf_event.h>

#include <vector>

#include "scorch/base/bytes.h"

namespace scorch::perf {

// Reads the records of one ring. The kernel writes `data_head` and the data; this writes only `data_tail`.
class RingReader {
 public:
  // Both are borrowed. The data's size is a power of two.
  RingReader(perf_event_mmap_page& control, Bytes data);

  // Takes in the records that the kernel has finished since the last call.
  void refresh();
  // Whether front() had already been taken in before the latest refresh().
  bool front_is_old() const { return tail_ < previous_head_; }

  // The oldest record, in one piece and valid until pop(); empty when there is none. Where a record's size is
  // impossible the next cannot be found, so all that has been taken in is dropped.
  Bytes front() {
    if (front_.empty() && tail_ != head_) load_front();
    return front_;
  }
  // Gives front()'s space back to the kernel.
  void pop();

  // Whether the kernel may ever have found too little room for a record.
  bool may_have_overflowed() const { return may_have_overflowed_; }
  // How often records were dropped for an impossible size.
  uint64_t tears() const { return tears_; }

 private:
  void load_front();
  Bytes contiguous(size_t size);
  void release_to(uint64_t position);

  perf_event_mmap_page* control_;
  Bytes data_;
  uint64_t tail_, head_, previous_head_;
  Bytes front_;
  std::vector<std::byte> joined_;
  uint64_t refreshed_tail_;
  bool may_have_overflowed_ = false;
  uint64_t tears_ = 0;
};

}  // namespace scorch::perf
