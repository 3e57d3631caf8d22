#include "image_cache.h"

#include <unistd.h>

#include <map>

#include "scorch/base/folder.h"
#include "scorch/base/output.h"
#include "scorch/base/private_folder.h"

namespace scorch::elf {
namespace {

constexpr std::string_view kFolderName = "debug-info";
constexpr uint64_t kMostCacheBytes = uint64_t{512} << 20;

void make_room(const std::string& folder, uint64_t bytes) {
  std::multimap<uint64_t, std::pair<std::string, uint64_t>, std::greater<>> newest_first;
  for (const std::string& name : folder_entries(folder, true)) {
    if (const auto stamp = stamp_at(folder + name))
      newest_first.emplace(stamp->modified_ns, std::pair{folder + name, stamp->size});
  }
  for (const auto& [time_ns, file] : newest_first) {
    bytes += file.second;
    if (bytes > kMostCacheBytes) ::unlink(file.first.c_str());
  }
}

}  // namespace

std::optional<ElfFile> find_cached_image(const std::string& name) {
  const auto folder = cache_folder(kFolderName);
  if (!folder || !stamp_at(*folder + name)) return std::nullopt;
  try {
    return ElfFile{*folder + name};
  } catch (const Error&) {
    return std::nullopt;
  }
}

void cache_image(const std::string& name, const ElfFile& image) {
  const auto folder = cache_folder(kFolderName);
  if (!folder || image.image().size() > kMostCacheBytes / 2) return;
  make_room(*folder, image.image().size());
  try {
    Output out = Output::to_path(*folder + name);
    out.write(as_text(image.image()));
    out.commit();
  } catch (const Error&) {
    // The disk may be full, or read-only.
  }
}

}  // namespace scorch::elf
