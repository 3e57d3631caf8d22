#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "scorch/perf/ring_reader.h"

namespace scorch::test {

// The kernel's side of a ring.
class FakeRing {
 public:
  explicit FakeRing(size_t size, uint64_t position = 0) : data_(size) {
    control.data_head = control.data_tail = position;
  }

  perf::RingReader reader() { return {control, data_}; }
  size_t room() const { return data_.size() - (control.data_head - control.data_tail); }

  void append(std::string_view bytes) {
    const size_t offset = control.data_head % data_.size();
    const size_t to_end = std::min(bytes.size(), data_.size() - offset);
    std::copy_n(as_bytes(bytes).begin(), to_end, data_.data() + offset);
    std::copy_n(as_bytes(bytes.substr(to_end)).begin(), bytes.size() - to_end, data_.data());
    control.data_head += bytes.size();
  }

  perf_event_mmap_page control{};

 private:
  std::vector<std::byte> data_;
};

inline std::string ring_record(uint32_t type, const std::vector<uint64_t>& words) {
  std::string record;
  append_value(record,
               perf_event_header{type, PERF_RECORD_MISC_USER, static_cast<uint16_t>(8 + 8 * words.size())});
  for (const uint64_t word : words) append_value(record, word);
  return record;
}

}  // namespace scorch::test
