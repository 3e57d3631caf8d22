#pragma once

#include <linux/perf_event.h>

#include <initializer_list>
#include <string>

#include "scorch/base/bytes.h"

namespace scorch::test {

inline std::string words(std::initializer_list<uint64_t> values) {
  return std::string(as_text(std::as_bytes(std::span{values.begin(), values.size()})));
}

constexpr uint64_t halves(uint32_t first, uint32_t second) { return uint64_t{second} << 32 | first; }

// With a NUL, to a whole number of words.
inline std::string padded(std::string text) { return text.append(8 - text.size() % 8, '\0'); }

inline std::string perf_record(uint32_t type, uint16_t misc, const std::string& body) {
  std::string record;
  append_value(record,
               perf_event_header{type, misc, static_cast<uint16_t>(sizeof(perf_event_header) + body.size())});
  return record + body;
}

// Its samples start with the id, address, task and time; other records end with the task, time and id.
inline perf_event_attr identified_attr(uint64_t more_fields = 0) {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.size = sizeof attr;
  attr.sample_period = 1000;
  attr.sample_type =
      PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | more_fields;
  attr.sample_id_all = 1;
  return attr;
}

inline std::string sample_record(uint64_t id, uint64_t time, const std::string& more = "",
                                 uint16_t mode = PERF_RECORD_MISC_USER) {
  return perf_record(PERF_RECORD_SAMPLE, mode, words({id, 0x1234, halves(7, 8), time}) + more);
}

inline std::string side_record(uint32_t type, uint16_t misc, const std::string& body, uint64_t time,
                               uint64_t id = 1) {
  return perf_record(type, misc, body + words({halves(7, 8), time, id}));
}

}  // namespace scorch::test
