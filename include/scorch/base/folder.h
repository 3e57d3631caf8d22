#pragma once

#include <string>
#include <vector>

namespace scorch {

// The names in a folder, sorted, by default without those that start with a dot. Empty when it cannot be
// read.
std::vector<std::string> folder_entries(const std::string& path, bool with_hidden = false);

}  // namespace scorch
