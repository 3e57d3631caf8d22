#pragma once

#include <functional>

#include "scorch/base/byte_cursor.h"

namespace scorch::runtimes {

// Typed reads of a process's memory, for following a chain of pointers: a read that fails throws Error.
class TargetReader {
 public:
  // Fills the whole span, or gives false.
  using Read = std::function<bool(uint64_t address, std::span<std::byte>)>;
  explicit TargetReader(Read read) : read_(std::move(read)) {}

  const Read& raw() const { return read_; }

  template <class T = uint64_t>
  T get(uint64_t address) const {
    T value;
    fill(address, std::as_writable_bytes(std::span{&value, 1}));
    return value;
  }

  // The size may itself come from the process.
  std::string bytes(uint64_t address, uint64_t size) const {
    constexpr uint64_t kMostBytes = 4 << 20;
    if (size > kMostBytes) throw Error("an object in the process's memory is too large");
    std::string result(size, '\0');
    fill(address, std::as_writable_bytes(std::span{result}));
    return result;
  }

  // Up to a NUL, or its first 256 bytes or so.
  std::string c_string(uint64_t address) const {
    constexpr uint64_t kPieceBytes = 128;  // aligned, so that no piece runs on into an unmapped page
    std::string text;
    while (text.size() < 2 * kPieceBytes && text.find('\0') == std::string::npos)
      text += bytes(address + text.size(), kPieceBytes - (address + text.size()) % kPieceBytes);
    return text.substr(0, text.find('\0'));
  }

 private:
  void fill(uint64_t address, std::span<std::byte> into) const {
    if (!into.empty() && !read_(address, into)) throw Error("the process's memory cannot be read");
  }

  Read read_;
};

// A field of an object that was read whole. Throws if it lies outside.
template <class T = uint64_t>
T field_of(std::string_view object, uint64_t offset) {
  return ByteCursor{as_bytes(object), offset}.read<T>();
}

}  // namespace scorch::runtimes
