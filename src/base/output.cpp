#include "scorch/base/output.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <charconv>
#include <filesystem>

#include "scorch/base/files.h"
#include "scorch/base/paths.h"

namespace scorch {
namespace {

bool is_trusted_symlink(const struct stat& status) {
  return S_ISLNK(status.st_mode) && (status.st_uid == ::geteuid() || status.st_uid == 0);
}

// In a folder such as /tmp, anyone could have put a file in the way in order to be given its successor.
bool may_inherit_from(uid_t owner, const std::string& path) {
  const char* sudo_user = std::getenv("SUDO_UID");
  struct stat folder {};
  return owner == ::geteuid() || (sudo_user != nullptr && std::to_string(owner) == sudo_user) ||
         (::stat(folder_of(path).c_str(), &folder) == 0 && (folder.st_mode & S_ISVTX) == 0);
}

// At no moment is it open to anyone that `like` shuts out.
UniqueFd create_like(const std::string& path, const std::optional<FileAccess>& like) {
  const auto create = [&](mode_t mode) {
    return UniqueFd{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
  };
  if (!like) return create(0666);
  const mode_t mode = like->mode & 0666;
  if (!may_inherit_from(like->owner, path)) return create(mode | 0600);
  UniqueFd file = create(0600);
  if (!file) return file;
  const bool has_group = ::fchown(file.get(), like->owner, like->group) == 0 ||
                         ::fchown(file.get(), static_cast<uid_t>(-1), like->group) == 0;
  // Another group gets what everyone had.
  ::fchmod(file.get(), has_group ? mode : (mode & 0606) | (mode & 0006) << 3);
  return file;
}

}  // namespace

std::optional<FileAccess> access_of(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileAccess{status.st_uid, status.st_gid, status.st_mode};
}

std::string follow_trusted_symlinks(std::string path) {
  constexpr int kMaxLinks = 40;
  struct stat status {};
  for (int links = 0; links < kMaxLinks; ++links) {
    if (names_a_descriptor(path)) break;
    if (::lstat(path.c_str(), &status) != 0 || !is_trusted_symlink(status)) break;
    path = std::filesystem::path(path).parent_path() / std::filesystem::read_symlink(path);
  }
  return path;
}

Output Output::to_path(const std::string& path) { return {path, access_of(follow_trusted_symlinks(path))}; }

Output::Output(const std::string& path, const std::optional<FileAccess>& like) : name_(path) {
  if (path == "-") {
    fd_ = STDOUT_FILENO;
    name_ = "standard output";
    return;
  }
  target_ = follow_trusted_symlinks(path);
  struct stat status {};
  const bool exists = ::lstat(target_.c_str(), &status) == 0;
  if (exists && is_trusted_symlink(status)) {
    owned_.reset(::open(target_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } else if (exists && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
    owned_.reset(::open(target_.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
  } else {
    const std::string temporary = temporary_name_for(target_);
    owned_ = create_like(temporary, like);
    if (owned_) temporary_ = temporary;
  }
  if (!owned_) fail("cannot write {}: {}\nchoose another path with -o", path, errno_text(errno));
  fd_ = owned_.get();
}

Output::~Output() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void Output::number(uint64_t value) {
  std::array<char, 20> digits;
  write({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
}

void Output::send(std::string_view text) const {
  if (write_all(fd_, text)) return;
  if (errno == EPIPE) throw ClosedPipe{};
  fail_errno("cannot write {}", name_);
}

void Output::flush() {
  if (fd_ < 0) return;
  send(buffer_);
  buffer_.clear();
}

void Output::write_through(std::string_view text) {
  flush();
  send(text);
}

void Output::commit() {
  flush();
  if (temporary_.empty()) return;
  if (::close(owned_.release()) != 0 || ::rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail_errno("cannot write {}", name_);
  }
  temporary_.clear();
}

bool Output::is_terminal() const { return fd_ >= 0 && ::isatty(fd_) != 0; }

}  // namespace scorch
