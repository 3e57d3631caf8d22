#pragma once

// Where the fields of a kernel perf record lie, given the attr that produced it.

#include <linux/perf_event.h>

#include <bit>

#include "scorch/base/arch.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/capture/records.h"

namespace scorch::capture {

// Bytes taken by those of `fields` that are present, each being one word.
constexpr size_t field_bytes(uint64_t present, uint64_t fields) {
  return sizeof(uint64_t) * static_cast<size_t>(std::popcount(present & fields));
}

// Offsets in a sample count from its start; those in another record's trailer, back from its end.
// 0 means that the field is absent.
struct FieldOffsets {
  explicit FieldOffsets(const perf_event_attr& attr);

  size_t sample_id = 0, sample_time = 0;
  size_t trailer_id = 0, trailer_time = 0, trailer_task = 0;
};

struct CounterValue {
  uint64_t value = 0;
  uint64_t id = 0;
};

// Views are into the record.
struct SampleFields {
  uint64_t ip = 0;
  Task task;
  uint64_t time_ns = 0;
  uint32_t cpu = UINT32_MAX;
  uint64_t period = 0;
  Bytes callchain;
  Bytes branches;
  uint64_t register_abi = PERF_SAMPLE_REGS_ABI_NONE;
  Bytes registers;
  Bytes stack;
  bool is_off_cpu = false;  // it has a period and only user frames, whatever its attr and header say
};

void read_counters(ByteCursor& in, uint64_t read_format, std::vector<CounterValue>& counters);
SampleFields read_sample(ByteCursor& in, const perf_event_attr& attr, std::vector<CounterValue>& counters);

// Renumbers from perf's order to DWARF's.
void read_registers(Bytes words, uint64_t mask, Arch arch, Registers& registers);

}  // namespace scorch::capture
