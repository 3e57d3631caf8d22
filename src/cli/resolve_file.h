#pragma once

#include <string>

#include "scorch/load/load.h"

namespace scorch::cli {

// load_profile, with a progress line while standard error is a terminal and the work is taking long.
Loaded load_showing_progress(const std::string& path, const ResolveOptions& options);

// Reads `input` and atomically puts its profile at `output`, which may be the same file only for a capture.
// A capture that is replaced stays as OUTPUT.raw if binaries were missing or part of it could not be read.
// Prints the warnings, even when `quiet`, which stops the progress line. Throws Error, leaving `input` as it
// was.
Loaded resolve_file(const std::string& input, const std::string& output, const ResolveOptions& options,
                    bool quiet = false);

}  // namespace scorch::cli
