#pragma once

#include <string>

#include "command.h"
#include "scorch/load/load.h"
#include "scorch/store/address.h"

namespace scorch::cli {

// --symfs and --debuginfod.
void declare_binary_search(Options& options, std::string& symfs, bool& debuginfod);

// load_profile, with a progress line while standard error is a terminal and the work is taking long.
// The path may also be a store's URL, which is read with the query.
Loaded load_showing_progress(const std::string& path, const ResolveOptions& options,
                             const store::Query& query = {});

void declare_unwinder(Options& options, std::string& name);
UnwinderKind unwinder_named(std::string_view name);

}  // namespace scorch::cli
