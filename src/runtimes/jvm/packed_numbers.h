#pragma once

#include "layout.h"

namespace scorch::runtimes::jvm {

// Reads HotSpot's UNSIGNED5 numbers: up to five bytes, lowest first, of which all but the last are 192 or
// more.
class PackedNumbers {
 public:
  // From JDK 20 no byte is zero.
  PackedNumbers(std::string_view bytes, const Layout& layout)
      : cursor_(as_bytes(bytes)), least_byte_(layout.major_version >= 20 ? 1 : 0) {}

  uint8_t byte() { return cursor_.read<uint8_t>(); }

  uint32_t number() {
    uint32_t sum = 0;
    for (unsigned shift = 0;; shift += 6) {
      const uint32_t next = byte();
      sum += (next - least_byte_) << shift;
      if (next < 192 || shift == 24) return sum;
    }
  }

  // In two's complement.
  uint32_t signed_number() {
    const uint32_t zigzag = number();
    return (zigzag >> 1) ^ (0 - (zigzag & 1));
  }

 private:
  ByteCursor cursor_;
  uint32_t least_byte_;
};

}  // namespace scorch::runtimes::jvm
