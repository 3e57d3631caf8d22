#pragma once

#include <memory>
#include <optional>

#include "scorch/base/unique_fd.h"
#include "scorch/capture/records.h"

namespace scorch::capture {

// How a recorded process saw the system.
struct ProcessView {
  int32_t own_pid = -1;  // in its own pid namespace
  uint32_t uid = 0;
  std::shared_ptr<const UniqueFd> root;  // its root directory; null when that is ours
};

// What a live recorder holds on to for the resolver. Safe to call from any thread.
class PinnedFiles {
 public:
  virtual ~PinnedFiles() = default;
  // The file behind a mapping that the recorder wrote, even if it has since been deleted; else null.
  virtual std::shared_ptr<const MappedFile> file(const Mapping& mapping) const = 0;
  // Answers after the process has gone, too.
  virtual std::optional<ProcessView> process(int32_t pid) const = 0;
};

}  // namespace scorch::capture
