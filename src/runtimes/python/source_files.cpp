#include "source_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/unique_fd.h"

namespace scorch::runtimes::python {

std::string absolute_path(int32_t pid, const std::string& file) {
  namespace fs = std::filesystem;
  if (file.starts_with('<')) return file;
  if (file.starts_with('/')) return fs::path{file}.lexically_normal();
  std::error_code error;
  const fs::path link = formatted("/proc/{}/cwd", pid), folder = fs::read_symlink(link, error);
  return !error && fs::exists(link / file, error) ? (folder / file).lexically_normal().string() : file;
}

const SourceScopes* SourceFiles::find(int32_t pid, const std::string& path) {
  constexpr size_t kLargestSource = 8 << 20, kMostFiles = 4096;
  if (path.starts_with('<')) return nullptr;
  // The process may have gone. A namesake of its file does no harm, since SourceScopes checks each
  // definition.
  for (const std::string& place : {formatted("/proc/{}/root/{}", pid, path), path}) {
    // The path is the program's word, and merely opening a device can do something.
    const UniqueFd handle{::open(place.c_str(), O_PATH | O_CLOEXEC)};
    struct stat status {};
    if (!handle || ::fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    if (status.st_size == 0 || static_cast<size_t>(status.st_size) > kLargestSource) return nullptr;
    const std::tuple<uint64_t, uint64_t, uint64_t> key{status.st_dev, status.st_ino, to_ns(status.st_mtim)};
    if (const auto known = scopes_.find(key); known != scopes_.end()) return &known->second;
    const auto source = read_file(formatted("/proc/self/fd/{}", handle.get()));
    if (!source) return nullptr;
    if (scopes_.size() >= kMostFiles) scopes_.clear();
    return &scopes_.try_emplace(key, *source).first->second;
  }
  return nullptr;
}

}  // namespace scorch::runtimes::python
