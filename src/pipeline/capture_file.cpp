#include "scorch/pipeline/capture_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdlib>

#include "scorch/base/clock.h"
#include "scorch/base/output.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"
#include "scorch/pipeline/replacing.h"

namespace scorch::pipeline {
namespace {

// It holds the program's stack memory.
constexpr mode_t kCaptureMode = 0600;

[[noreturn]] void fail_to_write(const std::string& path, const std::string& reason = errno_text(errno)) {
  fail("cannot write {}: {}\nchoose another path with -o", printable(path), reason);
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

bool is_same_inode(const std::optional<struct stat>& one, const std::optional<struct stat>& other) {
  return one && other && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

// Finds out before the command runs whether publish() could move what is at `path`.
void check_movable(const std::string& path) {
  const auto file = status_of(path);
  const auto folder = status_of(folder_of(path));
  if (!file || !folder) return;
  if (S_ISDIR(file->st_mode)) fail_to_write(path, "it is a folder");
  const uid_t user = ::geteuid();
  if ((folder->st_mode & S_ISVTX) != 0 && user != 0 && user != file->st_uid && user != folder->st_uid)
    fail_to_write(path, "it belongs to another user");
}

UniqueFd open_stream(const std::string& path) {
  if (path == "-") return UniqueFd{::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
  return UniqueFd{
      ::open(path.c_str(), O_WRONLY | O_CLOEXEC | (names_a_descriptor(path) ? O_APPEND : O_NOFOLLOW))};
}

}  // namespace

// The lock is on one byte of the folder, chosen by the name. A folder takes only shared locks, so each
// contender takes one and then looks for another's.
OutputLock::OutputLock(const std::string& path) {
  constexpr int kAttempts = 4;
  if (CaptureFile::is_stream(path)) return;
  const std::string target = follow_trusted_symlinks(path);
  folder_.reset(::open(folder_of(target).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto byte = static_cast<off_t>(std::hash<std::string_view>{}(base_name(target)) >> 2);
  const auto request = [&](int command, short type) {
    struct flock range {
      .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
    };
    return ::fcntl(folder_.get(), command, &range) == 0 ? range.l_type : short{F_UNLCK};
  };
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    request(F_OFD_SETLK, F_RDLCK);
    if (request(F_OFD_GETLK, F_WRLCK) == F_UNLCK) return;
    request(F_OFD_SETLK, F_UNLCK);
    ::usleep(static_cast<useconds_t>(now_ns() % 5000));
  }
  fail("another scorch is recording to {}\nchoose another path with -o", printable(path));
}

bool is_same_place(const std::string& first, const std::string& second) {
  const std::string one = follow_trusted_symlinks(first), other = follow_trusted_symlinks(second);
  return base_name(one) == base_name(other) &&
         is_same_inode(status_of(folder_of(one)), status_of(folder_of(other)));
}

bool CaptureFile::is_stream(const std::string& path) {
  const std::string target = follow_trusted_symlinks(path);
  const auto status = status_of(target);
  return path == "-" || (status && names_a_descriptor(target)) ||
         (status && !S_ISREG(status->st_mode) && !S_ISLNK(status->st_mode) && !S_ISDIR(status->st_mode));
}

bool CaptureFile::is_being_recorded(const std::string& path) {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

CaptureFile::CaptureFile() : fd_(::memfd_create("scorch-capture", MFD_CLOEXEC)) {
  if (!fd_) fail_errno("cannot make room for the samples");
  writer_.emplace(fd_.get(), "the samples");
}

CaptureFile::CaptureFile(const std::string& path, bool raw) : path_(follow_trusted_symlinks(path)) {
  check_replaceable_by_recording(path_);
  if (is_stream(path)) {
    fd_ = raw ? open_stream(path_) : open_nameless_file();
  } else {
    check_movable(path_);
    check_movable(path_ + ".old");
    // A symlink there is replaced, and not what it leads to.
    if (status_of(path_) && access_of(path_ + ".old")) check_replaceable_by_recording(path_ + ".old");
    temporary_ = temporary_name_for(path_);
    fd_.reset(::open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, kCaptureMode));
    if (fd_) ::flock(fd_.get(), LOCK_EX | LOCK_NB);
  }
  if (!fd_) fail_to_write(path);
  try {
    writer_.emplace(fd_.get(), path);
  } catch (...) {
    ::unlink(temporary_.c_str());
    throw;
  }
}

CaptureFile::~CaptureFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void CaptureFile::publish() {
  if (temporary_.empty()) return;
  if (::rename(path_.c_str(), (path_ + ".old").c_str()) != 0 && errno != ENOENT)
    fail_to_write(path_ + ".old");
  // A command that cleans its folder may have been quicker; the descriptor still has the capture.
  if (::rename(temporary_.c_str(), path_.c_str()) != 0 && errno != ENOENT) fail_to_write(path_);
  temporary_.clear();
}

std::string CaptureFile::readable_path() const {
  struct stat own {};
  const bool in_place = ::fstat(fd_.get(), &own) == 0 && is_same_inode(own, status_of(path_));
  return in_place ? path_ : formatted("/proc/self/fd/{}", fd_.get());
}

}  // namespace scorch::pipeline
