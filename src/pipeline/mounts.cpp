#include "mounts.h"

#include <fcntl.h>
#include <mntent.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/unique_fd.h"

namespace scorch::pipeline {

MountId mount_of(const std::string& path) {
  struct statx status {};
  if (::statx(AT_FDCWD, path.c_str(), AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) != 0)
    return {};
  return {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_mnt_id};
}

std::set<MountId> lasting_mounts() {
  std::set<MountId> mounts;
  for (const char* path : {"/", "/usr", ".", "/proc/self/exe"}) mounts.insert(mount_of(path));
  const std::unique_ptr<FILE, decltype(&::endmntent)> table{::setmntent("/etc/fstab", "re"), ::endmntent};
  while (const mntent* entry = table ? ::getmntent(table.get()) : nullptr) {
    if (entry->mnt_dir[0] == '/' && ::hasmntopt(entry, "noauto") == nullptr)
      mounts.insert(mount_of(entry->mnt_dir));
  }
  return mounts;
}

std::shared_ptr<const MappedFile> copy_into_memory(const MappedFile& file) {
  const UniqueFd copy{::memfd_create("scorch-binary", MFD_CLOEXEC)};
  if (!copy || !write_all(copy.get(), as_text(file.bytes()))) fail_errno("cannot copy a binary");
  return std::make_shared<const MappedFile>(copy.get(), "a binary's copy");
}

}  // namespace scorch::pipeline
