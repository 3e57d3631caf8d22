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

}  // namespace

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

Output::Output(const std::string& path, mode_t mode) : name_(path) {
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
    owned_.reset(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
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
