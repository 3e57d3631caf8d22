#include "scorch/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <csignal>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/unique_fd.h"

namespace scorch {
namespace {

FileStamp stamp_of(const struct stat& status) {
  return {status.st_ino, static_cast<uint64_t>(status.st_size), to_ns(status.st_mtim)};
}

UniqueFd open_for_mapping(const std::string& path) {
  // Paths come from untrusted files, and merely opening a device can act on it.
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) fail("{} is not a regular file", path);
  UniqueFd fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  if (!fd) fail_errno("cannot open {}", path);
  return fd;
}

}  // namespace

MappedRegion::~MappedRegion() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

MappedRegion MappedRegion::anonymous(size_t size) {
  if (size == 0) return {};
  void* address =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) fail_errno("cannot reserve {} bytes of memory", size);
  return {address, size};
}

std::optional<FileStamp> stamp_at(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return stamp_of(status);
}

MappedRegion MappedRegion::for_bulk_data(size_t size) {
  // The kernel aligns only a mapping whose size is a whole number of them.
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  MappedRegion region = anonymous(
      size < kHugePageBytes / 4 ? size : (size + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes);
  ::madvise(region.bytes().data(), region.bytes().size(), MADV_HUGEPAGE);
  return region;
}

MappedFile::MappedFile(const std::string& path) : MappedFile(open_for_mapping(path).get(), path) {}

MappedFile::MappedFile(int fd, const std::string& name) {
  struct stat status {};
  if (::fstat(fd, &status) != 0) fail_errno("cannot read {}", name);
  if (!S_ISREG(status.st_mode)) fail("{} is not a regular file", name);
  stamp_ = stamp_of(status);
  if (stamp_.size == 0) return;
  void* address = ::mmap(nullptr, stamp_.size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (address == MAP_FAILED) fail_errno("cannot map {}", name);
  region_ = {address, stamp_.size};
}

bool MappedFile::was_overwritten_at(const std::string& path) const {
  const std::optional<FileStamp> now = stamp_at(path);
  return now && now->inode == stamp_.inode && *now != stamp_;
}

void MappedFile::release_pages() const {
  ::madvise(region_.bytes().data(), region_.bytes().size(), MADV_DONTNEED);
}

void read_zeros_from_truncated_files() {
  static const auto page_size = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int signal, siginfo_t* fault, void*) {
    void* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(fault->si_addr) & ~(page_size - 1));
    if (fault->si_code != BUS_ADRERR ||
        ::mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    }
  };
  ::sigaction(SIGBUS, &action, nullptr);
}

}  // namespace scorch
