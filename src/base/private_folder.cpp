#include "scorch/base/private_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "scorch/base/environment.h"

namespace scorch {

std::optional<std::string> user_folder(const char* variable, std::string_view in_home) {
  const std::string named = environment_value(variable);
  const std::string base = named.empty() ? environment_value("HOME") : named;
  struct stat status {};
  const bool is_usable = ::stat(base.c_str(), &status) == 0 ? status.st_uid == ::geteuid() : !named.empty();
  if (!is_usable) return std::nullopt;
  return named.empty() ? base + "/" + std::string(in_home) : named;
}

bool make_private_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  ::mkdir(path.c_str(), 0700);
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & 0022) == 0;
}

std::optional<std::string> cache_folder(std::string_view name) {
  const auto caches = user_folder("XDG_CACHE_HOME", ".cache");
  if (!caches) return std::nullopt;
  const std::string folder = *caches + "/scorch/" + std::string(name);
  return make_private_folder(folder) ? std::optional{folder + '/'} : std::nullopt;
}

}  // namespace scorch
