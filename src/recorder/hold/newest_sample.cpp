#include "newest_sample.h"

#include <algorithm>
#include <bit>

namespace scorch::recorder {
namespace {

constexpr unsigned kPerfStackPointer = kHostArch == Arch::X86_64 ? 7 : 31;

}  // namespace

uint64_t NewestSample::word_at(uint64_t position) const {
  uint64_t word = 0;
  std::memcpy(&word, data_.data() + (position & (data_.size() - sizeof word)), sizeof word);
  return word;
}

std::optional<NewestSample::Head> NewestSample::find() {
  const uint64_t end = __atomic_load_n(&control_.data_head, __ATOMIC_ACQUIRE);
  uint64_t position = std::max<uint64_t>(seen_, __atomic_load_n(&control_.data_tail, __ATOMIC_RELAXED));
  seen_ = end;
  std::optional<Head> newest;
  while (position < end) {
    const auto header = std::bit_cast<perf_event_header>(word_at(position));
    if (header.size == 0) break;
    if (header.type == PERF_RECORD_SAMPLE) newest = read_head(position, header);
    position += header.size;
  }
  return newest;
}

bool NewestSample::is_filling() const {
  return __atomic_load_n(&control_.data_tail, __ATOMIC_RELAXED) + data_.size() / 4 < seen_;
}

NewestSample::Head NewestSample::read_head(uint64_t position, const perf_event_header& header) const {
  const auto next = [&] { return word_at(position += sizeof(uint64_t)); };
  const auto skip = [&](uint64_t words) { position += words * sizeof(uint64_t); };
  const auto skip_fields = [&](uint64_t fields) {
    skip(static_cast<uint64_t>(std::popcount(attr_.sample_type & fields)));
  };
  Head head{.in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL};
  skip_fields(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
  head.task = std::bit_cast<capture::Task>(next());
  head.time_ns = next();
  skip_fields(PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
              PERF_SAMPLE_PERIOD);
  if ((attr_.sample_type & PERF_SAMPLE_CALLCHAIN) != 0) skip(next());
  if ((attr_.sample_type & PERF_SAMPLE_REGS_USER) == 0 || next() == PERF_SAMPLE_REGS_ABI_NONE) return head;
  skip(static_cast<uint64_t>(std::popcount(attr_.sample_regs_user & ((1ULL << kPerfStackPointer) - 1))));
  head.stack_pointer = next();
  return head;
}

}  // namespace scorch::recorder
