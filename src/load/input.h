#pragma once

#include <memory>
#include <optional>
#include <string>

#include "scorch/base/byte_source.h"
#include "scorch/base/mapped_file.h"

namespace scorch {

// A file or pipe, seen through any gzip, zstd or UTF-16 around its content. Messages do not name it.
class Input final : public ByteSource {
 public:
  // "-" is standard input. `progress` may be null, and is called only on this thread.
  Input(const std::string& path, void (*progress)(double share));
  ~Input() override;

  // The start of the content, which is not consumed. Only before the first read.
  Bytes peek(size_t size);
  size_t read(std::span<std::byte> into) override;
  bool is_cut() const override;

  // All the content, for formats that are not read in order. What is not a plain file goes through a
  // temporary one. Instead of read().
  MappedFile map();
  // When a file was last written; 0 for a pipe.
  uint64_t modified_ns() const;
  // How much of the file, as it is stored, has been read or mapped.
  uint64_t stored_bytes() const;
  // Whether the content is stored as it is.
  bool is_plain() const { return is_plain_; }

 private:
  class File;
  class Lookahead;

  File* file_;  // owned by the chain of sources that ends in content_
  std::unique_ptr<Lookahead> content_;
  bool is_plain_ = true;
};

}  // namespace scorch
