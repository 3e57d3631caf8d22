#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scorch/analysis/filter.h"
#include "scorch/base/output.h"
#include "scorch/elf/debug_files.h"
#include "scorch/views/screen.h"

namespace scorch {

struct SourceLine {
  std::string file;
  uint32_t line = 0;
  bool operator==(const SourceLine&) const = default;
};

// The innermost source line of each of some sorted addresses in one binary; line 0 where it is not known.
using LineFinder = std::function<std::vector<SourceLine>(const std::vector<uint64_t>&)>;

struct AnnotateOptions {
  bool assembly = false;
  bool whole = false;  // long stretches without samples are shown too
  std::vector<std::string> source_folders;
  elf::SearchPaths search;
  // Needed for `assembly`. The binary outlives the finder.
  std::function<LineFinder(const elf::ElfFile& binary, const std::string& path)> open_lines;
};

// The function's source or instructions, each with its share of the function's weight. What is missing or has
// changed since the recording is said above them.
void write_annotation(const Selection& selection, StringId function, const AnnotateOptions& options,
                      const Screen& screen, Output& out);

}  // namespace scorch
