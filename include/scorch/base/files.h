#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace scorch {

// Reads to the end, so it works on /proc and /sys. Empty, with errno set, on failure.
std::optional<std::string> read_file(const std::string& path, size_t likely_bytes = 0);
// Stops as soon as it has more than `most_bytes`.
std::optional<std::string> read_all(int fd, size_t most_bytes = SIZE_MAX, size_t likely_bytes = 0);

// False, with errno set, on failure.
bool write_all(int fd, std::string_view data);

}  // namespace scorch
