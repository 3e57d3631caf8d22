#include "scorch/base/files.h"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "scorch/base/unique_fd.h"

namespace scorch {

std::optional<std::string> read_file(const std::string& path, size_t likely_bytes) {
  const UniqueFd fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  return fd ? read_all(fd.get(), SIZE_MAX, likely_bytes) : std::nullopt;
}

std::optional<std::string> read_all(int fd, size_t most_bytes, size_t likely_bytes) {
  std::string content;
  content.reserve(likely_bytes);
  std::array<char, 1 << 16> block;
  while (content.size() <= most_bytes) {
    const ssize_t got = ::read(fd, block.data(), block.size());
    if (got == 0) return content;
    if (got > 0) {
      content.append(block.data(), static_cast<size_t>(got));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  return content;
}

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t wrote = ::write(fd, data.data(), data.size());
    if (wrote >= 0) {
      data.remove_prefix(static_cast<size_t>(wrote));
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace scorch
