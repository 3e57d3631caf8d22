#pragma once

#include <optional>
#include <string>
#include <utility>

#include "scorch/base/bytes.h"

namespace scorch {

// Owns one result of mmap.
class MappedRegion {
 public:
  MappedRegion() = default;
  MappedRegion(void* address, size_t size) : bytes_(static_cast<std::byte*>(address), size) {}
  MappedRegion(MappedRegion&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedRegion& operator=(MappedRegion&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedRegion();

  // Zeroed, writable memory that costs nothing until it is touched.
  static MappedRegion anonymous(size_t size);
  // The same in huge pages, where the kernel gives them: far fewer faults, for up to 2 MB more.
  static MappedRegion for_bulk_data(size_t size);

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

// Tells one version of a file from another.
struct FileStamp {
  uint64_t inode = 0;
  uint64_t size = 0;
  uint64_t modified_ns = 0;
  bool operator==(const FileStamp&) const = default;
};

// Empty unless a regular file is there.
std::optional<FileStamp> stamp_at(const std::string& path);

// A regular file, mapped for reading. It holds no descriptor, and stays readable after the file is deleted.
class MappedFile {
 public:
  // Both throw Error. Opening never blocks, even on a FIFO. `name` is for messages.
  explicit MappedFile(const std::string& path);
  MappedFile(int fd, const std::string& name);

  Bytes bytes() const { return region_.bytes(); }
  const FileStamp& stamp() const { return stamp_; }
  // Whether `path` still leads to this file, and it has been written into. The mapping then shows that too.
  bool was_overwritten_at(const std::string& path) const;
  // Takes the pages out of this process's resident memory. They come back when read.
  void release_pages() const;

 private:
  MappedRegion region_;
  FileStamp stamp_;
};

// Reading a mapped file past where someone has since cut it raises SIGBUS. After this call such pages read as
// zeros, which every parser treats as corrupt data.
void read_zeros_from_truncated_files();

}  // namespace scorch
