#include "scorch/base/paths.h"

#include <fcntl.h>

#include <cstdlib>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"

namespace scorch {

std::string folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return std::string(slash == path.npos ? "./" : path.substr(0, slash + 1));
}

bool names_a_descriptor(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/dev/fd/");
}

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.ends_with(kMark) ? path.substr(0, path.size() - kMark.size()) : path;
}

std::string temporary_name_for(std::string_view path) { return formatted("{}.{:x}.tmp", path, now_ns()); }

std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

UniqueFd open_nameless_file() {
  const std::string folder = temporary_folder();
  std::string path = folder + "/scorch-XXXXXX";
  UniqueFd file{::mkostemp(path.data(), O_CLOEXEC)};
  if (!file) fail("cannot write in {}: {}\nset TMPDIR to another folder", folder, errno_text(errno));
  ::unlink(path.c_str());
  return file;
}

}  // namespace scorch
