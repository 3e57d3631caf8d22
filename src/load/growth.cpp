#include "growth.h"

#include <sys/resource.h>

#include "scorch/base/expansion.h"

namespace scorch {
namespace {

uint64_t peak_resident_bytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) << 10;
}

}  // namespace

void CountedRecords::write(const capture::Record& record) {
  check_record_density(input_.stored_bytes() + other_files_bytes_, ++records_);
  next_.write(record);
}

void check_pprof_growth(const Input& input, uint64_t unpacked_bytes) {
  constexpr uint64_t kFreeBytes = uint64_t{4} << 20, kMaxRatio = 100;
  if (unpacked_bytes > kFreeBytes + input.stored_bytes() * kMaxRatio)
    fail("it unpacks to more than {} times its size, which is the limit\ndecompress it first", kMaxRatio);
}

size_t WatchedText::read(std::span<std::byte> into) {
  constexpr uint64_t kFreeBytes = uint64_t{128} << 20, kMaxRatio = 200;
  if (!input_.is_plain()) {
    const uint64_t resident = peak_resident_bytes();
    if (!resident_at_start_) resident_at_start_ = resident;
    if (resident - *resident_at_start_ > kFreeBytes + input_.stored_bytes() * kMaxRatio)
      fail("it takes more than {} times its size in memory, which is the limit\ndecompress it first",
           kMaxRatio);
  }
  return input_.read(into);
}

}  // namespace scorch
