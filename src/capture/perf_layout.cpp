#include "perf_layout.h"

namespace scorch::capture {
namespace {

// Newer than some of the headers that scorch builds with.
constexpr uint64_t kFormatLost = 1U << 4;
constexpr uint64_t kBranchCounters = 1U << 19;

constexpr uint8_t kNone = UINT8_MAX;
// In perf's order: ax bx cx dx si di bp sp ip, then the flags and six segments, then r8 to r15.
constexpr uint8_t kX86DwarfNumbers[] = {0,     3,     2,     1,     4, 5, 6,  7,  16, kNone, kNone, kNone,
                                        kNone, kNone, kNone, kNone, 8, 9, 10, 11, 12, 13,    14,    15};

Bytes take_items(ByteCursor& in, uint64_t count, size_t item_bytes) {
  return in.take(in.checked_count(count, item_bytes) * item_bytes);
}

// Since mid-2025, perf's BPF program puts an off-CPU sample in the raw data: the task, the period and a user
// call chain. The sample's own fields are those of the switch that ended the wait. Other BPF output is left.
void read_off_cpu(Bytes raw, SampleFields& fields) {
  constexpr size_t kWord = sizeof(uint64_t), kLeastWords = 4;
  if (raw.size() < kLeastWords * kWord) return;
  ByteCursor in(raw);
  const auto task = in.read<Task>();
  const auto period = in.read<uint64_t>(), entries = in.read<uint64_t>();
  if (entries == 0 || entries > in.remaining() / kWord ||
      ByteCursor(in).read<uint64_t>() != PERF_CONTEXT_USER)
    return;
  fields.task = task;
  fields.period = period;
  fields.callchain = in.take(entries * kWord);
  fields.ip = 0;
  fields.is_off_cpu = true;
}

}  // namespace

FieldOffsets::FieldOffsets(const perf_event_attr& attr) {
  const uint64_t type = attr.sample_type;
  const auto in_sample = [type](uint64_t field, uint64_t before) {
    return (type & field) != 0 ? sizeof(perf_event_header) + field_bytes(type, before) : 0;
  };
  const auto in_trailer = [&](uint64_t field, uint64_t after) {
    return attr.sample_id_all && (type & field) != 0 ? field_bytes(type, field | after) : 0;
  };
  constexpr uint64_t kBeforeTime = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
  constexpr uint64_t kAfterId = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
  const bool identified = (type & PERF_SAMPLE_IDENTIFIER) != 0;
  sample_time = in_sample(PERF_SAMPLE_TIME, kBeforeTime);
  sample_id = identified ? in_sample(PERF_SAMPLE_IDENTIFIER, 0)
                         : in_sample(PERF_SAMPLE_ID, kBeforeTime | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
  trailer_id = identified ? in_trailer(PERF_SAMPLE_IDENTIFIER, 0) : in_trailer(PERF_SAMPLE_ID, kAfterId);
  trailer_time = in_trailer(PERF_SAMPLE_TIME, kAfterId | PERF_SAMPLE_ID);
  trailer_task = in_trailer(PERF_SAMPLE_TID, kAfterId | PERF_SAMPLE_ID | PERF_SAMPLE_TIME);
}

void read_counters(ByteCursor& in, uint64_t read_format, std::vector<CounterValue>& counters) {
  const size_t time_bytes =
      field_bytes(read_format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
  const bool group = (read_format & PERF_FORMAT_GROUP) != 0;
  counters.resize(group ? in.checked_count(in.read<uint64_t>(), sizeof(uint64_t)) : 1);
  if (group) in.skip(time_bytes);
  for (CounterValue& counter : counters) {
    counter.value = in.read<uint64_t>();
    if (!group) in.skip(time_bytes);
    counter.id = (read_format & PERF_FORMAT_ID) != 0 ? in.read<uint64_t>() : 0;
    in.skip(field_bytes(read_format, kFormatLost));
  }
}

SampleFields read_sample(ByteCursor& in, const perf_event_attr& attr, std::vector<CounterValue>& counters) {
  const uint64_t type = attr.sample_type;
  const auto has = [type](uint64_t field) { return (type & field) != 0; };
  SampleFields fields;
  in.skip(field_bytes(type, PERF_SAMPLE_IDENTIFIER));
  if (has(PERF_SAMPLE_IP)) fields.ip = in.read<uint64_t>();
  if (has(PERF_SAMPLE_TID)) fields.task = in.read<Task>();
  if (has(PERF_SAMPLE_TIME)) fields.time_ns = in.read<uint64_t>();
  in.skip(field_bytes(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
  if (has(PERF_SAMPLE_CPU)) fields.cpu = static_cast<uint32_t>(in.read<uint64_t>());
  if (has(PERF_SAMPLE_PERIOD)) fields.period = in.read<uint64_t>();
  counters.clear();
  if (has(PERF_SAMPLE_READ)) read_counters(in, attr.read_format, counters);
  if (has(PERF_SAMPLE_CALLCHAIN)) fields.callchain = take_items(in, in.read<uint64_t>(), sizeof(uint64_t));
  if (has(PERF_SAMPLE_RAW)) {
    const Bytes raw = in.take(in.read<uint32_t>());
    if (attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_BPF_OUTPUT) read_off_cpu(raw, fields);
  }
  if (has(PERF_SAMPLE_BRANCH_STACK)) {
    const auto count = in.read<uint64_t>();
    in.skip(field_bytes(attr.branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX));
    fields.branches = take_items(in, count, sizeof(perf_branch_entry));
    in.skip(count * field_bytes(attr.branch_sample_type, kBranchCounters));
  }
  if (has(PERF_SAMPLE_REGS_USER)) {
    fields.register_abi = in.read<uint64_t>();
    if (fields.register_abi != PERF_SAMPLE_REGS_ABI_NONE)
      fields.registers = in.take(field_bytes(attr.sample_regs_user, UINT64_MAX));
  }
  if (has(PERF_SAMPLE_STACK_USER)) {
    const Bytes space = in.take(in.read<uint64_t>());
    if (!space.empty()) fields.stack = space.first(std::min<uint64_t>(in.read<uint64_t>(), space.size()));
  }
  return fields;
}

void read_registers(Bytes words, uint64_t mask, Arch arch, Registers& registers) {
  registers.known = 0;
  for (ByteCursor in(words); !in.at_end(); mask &= mask - 1) {
    auto number = static_cast<unsigned>(std::countr_zero(mask));
    const auto word = in.read<uint64_t>();
    if (arch == Arch::X86_64)
      number = number < std::size(kX86DwarfNumbers) ? kX86DwarfNumbers[number] : kNone;
    if (number < Registers::kMax) registers.set(number, word);
  }
}

}  // namespace scorch::capture
