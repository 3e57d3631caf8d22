#pragma once

#include <algorithm>

#include "scorch/base/bytes.h"

namespace scorch {

// Input that is read once, from start to end.
class ByteSource {
 public:
  virtual ~ByteSource() = default;
  // Fills `into`, and returns less than its size only at the end. Throws Error.
  virtual size_t read(std::span<std::byte> into) = 0;
  // Once the end is reached: whether it is known to have come too early.
  virtual bool is_cut() const { return false; }
};

// Borrows its bytes.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(Bytes bytes) : rest_(bytes) {}

  size_t read(std::span<std::byte> into) override {
    const size_t size = std::min(into.size(), rest_.size());
    std::copy_n(rest_.begin(), size, into.begin());
    rest_ = rest_.subspan(size);
    return size;
  }

 private:
  Bytes rest_;
};

}  // namespace scorch
