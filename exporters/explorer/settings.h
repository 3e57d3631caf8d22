#pragma once

#include "page_data.h"
#include "scorch/exporters/explorer.h"

namespace scorch::exporters {

// All that the page says in words, as the JSON that data.js calls Settings.
std::string page_settings(std::span<const ExplorerRun> runs, std::span<const PageRun> packed,
                          const ExplorerOptions& options);

}  // namespace scorch::exporters
