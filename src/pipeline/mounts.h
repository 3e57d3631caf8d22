#pragma once

#include <memory>
#include <set>
#include <string>

#include "scorch/base/mapped_file.h"

// A file that scorch holds keeps its mount busy, so that `umount` fails. These tell where that does no harm,
// and take a copy elsewhere.
namespace scorch::pipeline {

// The device, and the mount's own number where the kernel gives it. Zeros if the path cannot be reached.
using MountId = std::pair<uint64_t, uint64_t>;
MountId mount_of(const std::string& path);

// The mounts that scorch keeps busy anyway, and those that the system makes at boot.
std::set<MountId> lasting_mounts();

// The same bytes, in memory that belongs to no mount. Throws Error.
std::shared_ptr<const MappedFile> copy_into_memory(const MappedFile& file);

}  // namespace scorch::pipeline
