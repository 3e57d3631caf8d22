#pragma once

#include <optional>
#include <string>
#include <vector>

namespace scorch::metrics {

// The core events that libpfm4 knows for this CPU, or for the model that LIBPFM_FORCE_PMU names. Its header
// clashes with the kernel's, so nothing of either appears here.

// For a name such as "l1d.replacement", terms such as "config=0x151,config1=0x0".
std::optional<std::string> libpfm_terms(const std::string& name);
// In lower case and perf's dotted spelling.
std::vector<std::string> libpfm_names();

}  // namespace scorch::metrics
