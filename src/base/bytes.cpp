#include "scorch/base/byte_cursor.h"

namespace scorch {

std::string to_hex(Bytes bytes) {
  std::string hex;
  for (const std::byte byte : bytes) {
    for (const int shift : {4, 0}) hex += "0123456789abcdef"[(std::to_integer<int>(byte) >> shift) & 15];
  }
  return hex;
}

void ByteCursor::overrun(uint64_t wanted) const {
  throw TruncatedError(
      formatted("data ends early: {} wanted at offset {}, {} left", wanted, offset_, remaining()));
}

}  // namespace scorch
