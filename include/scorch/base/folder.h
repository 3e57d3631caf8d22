#pragma once

#include <string>
#include <vector>

namespace scorch {

// The names in a folder, sorted, without those that start with a dot. Empty when it cannot be read.
std::vector<std::string> folder_entries(const std::string& path);

}  // namespace scorch
