#pragma once

#include <algorithm>
#include <type_traits>

#include "scorch/base/bytes.h"
#include "scorch/base/error.h"

namespace scorch {

class TruncatedError : public Error {
 public:
  using Error::Error;
};

// Reads untrusted little-endian bytes, which it borrows. Reading past the end throws TruncatedError.
class ByteCursor {
 public:
  explicit ByteCursor(Bytes bytes, uint64_t offset = 0) : bytes_(bytes) { skip(offset); }

  size_t offset() const { return offset_; }
  size_t remaining() const { return bytes_.size() - offset_; }
  bool at_end() const { return remaining() == 0; }
  Bytes rest() const { return bytes_.subspan(offset_); }

  Bytes take(uint64_t size) {
    if (size > remaining()) [[unlikely]]
      overrun(size);
    offset_ += size;
    return bytes_.subspan(offset_ - size, size);
  }
  void skip(uint64_t size) { take(size); }

  template <class T>
  T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  uint64_t varint() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    fail("the number before offset {} is too long", offset_);
  }
  int64_t signed_varint() {
    const uint64_t zigzag = varint();
    return static_cast<int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  // Checks a count read from the input against the bytes left, so that it is safe to reserve for.
  size_t checked_count(uint64_t count, size_t min_item_bytes) const {
    if (count > remaining() / min_item_bytes) [[unlikely]]
      overrun(count);
    return count;
  }

  std::string_view string() { return as_text(take(varint())); }

  // Text up to a NUL, which is consumed, or up to the end.
  std::string_view c_string() {
    const std::string_view text = as_text(rest());
    const size_t length = std::min(text.find('\0'), text.size());
    offset_ += std::min(length + 1, text.size());
    return text.substr(0, length);
  }

 private:
  [[noreturn]] void overrun(uint64_t wanted) const;

  Bytes bytes_;
  size_t offset_ = 0;
};

}  // namespace scorch
