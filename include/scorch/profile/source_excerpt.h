#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace scorch {

// Consecutive lines of a source file, under the path that a profile's frames give it.
struct SourceExcerpt {
  std::string file;
  uint32_t first_line = 1;
  std::vector<std::string> lines;
};

struct SourceExcerpts {
  std::vector<SourceExcerpt> excerpts;
  std::vector<std::string> notes;  // what is missing or has changed
};

}  // namespace scorch
