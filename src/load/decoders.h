#pragma once

#include <memory>

#include "scorch/base/byte_source.h"

namespace scorch {

// One step of a library's streaming conversion.
class Decoder {
 public:
  virtual ~Decoder() = default;
  // Advances both spans as far as it can. Throws Error.
  virtual void step(Bytes& in, std::span<std::byte>& out) = 0;
  // Whether the input may end here.
  virtual bool is_at_boundary() const = 0;
};

// By the first four bytes; null if they are not gzip or zstd.
std::unique_ptr<Decoder> decompressor_for(Bytes start);
// Null unless they are a UTF-16 byte order mark, which PowerShell's `>` writes.
std::unique_ptr<Decoder> transcoder_for(Bytes start);

std::unique_ptr<ByteSource> decoded(std::unique_ptr<ByteSource> source, std::unique_ptr<Decoder> decoder);

}  // namespace scorch
