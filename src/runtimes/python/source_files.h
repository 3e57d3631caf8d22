#pragma once

#include <absl/container/node_hash_map.h>

#include "source_scopes.h"

namespace scorch::runtimes::python {

// A code object's file name as a path from the root, as far as that can be told.
std::string absolute_path(int32_t pid, const std::string& file);

// The scopes of the source files that processes name, each read once.
class SourceFiles {
 public:
  // Null if there is no such file, as for "<string>".
  const SourceScopes* find(int32_t pid, const std::string& path);

 private:
  absl::node_hash_map<std::tuple<uint64_t, uint64_t, uint64_t>, SourceScopes>
      scopes_;  // by device, inode and time
};

}  // namespace scorch::runtimes::python
