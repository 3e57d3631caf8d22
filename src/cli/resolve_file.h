#pragma once

#include <string>

#include "command.h"
#include "scorch/load/load.h"

namespace scorch::cli {

// --symfs and --debuginfod.
void declare_binary_search(Options& options, std::string& symfs, bool& debuginfod);

// load_profile, with a progress line while standard error is a terminal and the work is taking long.
Loaded load_showing_progress(const std::string& path, const ResolveOptions& options);

struct ResolveManner {
  bool quiet = false;          // no progress line
  bool keep_previous = false;  // what is at the output becomes OUTPUT.old
};

// Reads `input` and atomically puts its profile at `output`, which may be the same file only for a capture.
// A capture that is replaced stays as OUTPUT.raw if binaries were missing or part of it could not be read.
// Prints the warnings. Throws Error, leaving `input` as it was.
Loaded resolve_file(const std::string& input, const std::string& output, const ResolveOptions& options,
                    ResolveManner manner);

}  // namespace scorch::cli
