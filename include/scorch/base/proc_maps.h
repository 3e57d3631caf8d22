#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace scorch {

// A line of /proc/PID/maps, whose text it borrows.
struct MapsLine {
  uint64_t start = 0;
  uint64_t end = 0;
  std::string_view access;  // as in "r-xp"
  uint64_t file_offset = 0;
  uint64_t inode = 0;
  std::string_view path;  // with any " (deleted)"; a name such as "[stack]", or empty, if there is no file
};

// By address. Lines that cannot be read are left out.
std::vector<MapsLine> parse_maps(std::string_view text);

}  // namespace scorch
