#pragma once

#include <cstdint>

#include "scorch/base/error.h"

namespace scorch {

// Throws Error when `stored` compressed bytes have given more content than any real recording's would. A
// stack of one tight loop, taken again and again, shrinks a few thousand times.
inline void check_expansion(uint64_t stored, uint64_t content, const char* remedy = "") {
  constexpr uint64_t kMaxRatio = 10'000, kFreeBytes = uint64_t{32} << 20;
  if (content > kFreeBytes + stored * kMaxRatio)
    fail("it expands more than {} times, which is the limit{}{}", kMaxRatio, *remedy != 0 ? "\n" : "",
         remedy);
}

// The same for a number of records. Real ones have times, and those do not compress away.
inline void check_record_density(uint64_t stored, uint64_t records) {
  constexpr uint64_t kMaxPerByte = 16, kFreeRecords = 1'000'000;
  if (records > kFreeRecords + stored * kMaxPerByte)
    fail("it packs more than {} records into a byte, which is the limit", kMaxPerByte);
}

}  // namespace scorch
