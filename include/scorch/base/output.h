#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "scorch/base/error.h"
#include "scorch/base/unique_fd.h"

namespace scorch {

// The reader of a pipe went away, which is no failure.
class ClosedPipe : public std::exception {};

// Who may use a file.
struct FileAccess {
  uid_t owner = 0;
  gid_t group = 0;
  mode_t mode = 0;
};

// Empty unless a regular file is there.
std::optional<FileAccess> access_of(const std::string& path);

// Buffered output to a descriptor, a file or memory. A failed write throws Error or ClosedPipe.
class Output {
 public:
  // Collects in memory, for text().
  Output() = default;
  // Borrows the descriptor.
  Output(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  // "-" is standard output. A regular file appears whole at commit(), or not at all, with the access of the
  // file that it replaces. Another user's symlink at the path is replaced, never followed.
  static Output to_path(const std::string& path);
  // The same, with the access of another file, or if that is empty of a new one.
  static Output to_path(const std::string& path, const std::optional<FileAccess>& like) {
    return {path, like};
  }

  void write(std::string_view text) {
    if (text.size() >= kFlushBytes && fd_ >= 0) return write_through(text);
    buffer_.append(text);
    if (buffer_.size() >= kFlushBytes) flush();
  }
  void put(char c) { buffer_.push_back(c); }
  void number(uint64_t value);
  template <class... Args>
  void print(fmt::format_string<Args...> pattern, Args&&... args) {
    write(format_packed(pattern, fmt::make_format_args(args...)));
  }

  void flush();
  // Must end every output but one to memory.
  void commit();

  bool is_terminal() const;
  const std::string& text() const { return buffer_; }

 private:
  static constexpr size_t kFlushBytes = size_t{1} << 17;

  Output(const std::string& path, const std::optional<FileAccess>& like);
  // Spares a large text the copy, and the buffer the fresh pages.
  void write_through(std::string_view text);
  void send(std::string_view text) const;

  int fd_ = -1;
  std::string name_;
  std::string buffer_;
  UniqueFd owned_;
  std::string target_, temporary_;
};

// The path to write for `path`: symlinks at its end are followed as long as they are ours or root's.
std::string follow_trusted_symlinks(std::string path);

}  // namespace scorch
