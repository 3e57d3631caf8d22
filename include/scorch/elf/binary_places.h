#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scorch::elf {

// Where a binary that ran from `path` may be now, best first: under `symfs` if that is not empty, at its own
// path, and in perf's build-id cache.
std::vector<std::string> binary_places(const std::string& path, std::string_view build_id_hex,
                                       const std::string& symfs);

}  // namespace scorch::elf
