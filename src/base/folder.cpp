#include "scorch/base/folder.h"

#include <dirent.h>

#include <algorithm>
#include <memory>

namespace scorch {

std::vector<std::string> folder_entries(const std::string& path, bool with_hidden) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{::opendir(path.c_str()), ::closedir};
  if (!folder) return names;
  while (const dirent* entry = ::readdir(folder.get())) {
    if (with_hidden || entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace scorch
