#include "task_file.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <charconv>

#include "scorch/base/format.h"

namespace scorch::recorder {
namespace {

constexpr int kMostOpenTaskFiles = 384;
std::atomic<int> open_task_files{0};

}  // namespace

TaskFile::TaskFile(capture::Task task, std::string_view name)
    : path_(formatted("/proc/{}/task/{}/{}", task.pid, task.tid, name)) {}

TaskFile& TaskFile::operator=(TaskFile&& other) noexcept {
  path_.swap(other.path_);
  std::swap(fd_, other.fd_);
  return *this;
}

TaskFile::~TaskFile() {
  if (fd_) --open_task_files;
}

std::string_view TaskFile::read() {
  thread_local std::array<char, 4096> text;
  UniqueFd opened{fd_ ? -1 : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
  const ssize_t size = ::pread(fd_ ? fd_.get() : opened.get(), text.data(), text.size(), 0);
  if (size <= 0) {
    // The id may come to mean another thread.
    *this = TaskFile(path_);
    return {};
  }
  if (opened && open_task_files < kMostOpenTaskFiles) {
    fd_ = std::move(opened);
    ++open_task_files;
  }
  return {text.data(), static_cast<size_t>(size)};
}

std::optional<SchedulerCounts> parse_scheduler_counts(std::string_view text) {
  SchedulerCounts counts;
  for (uint64_t* field : {&counts.cpu_ns, &counts.delay_ns, &counts.turns}) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), *field);
    if (error != std::errc{}) return std::nullopt;
    text.remove_prefix(std::min(static_cast<size_t>(end - text.data()) + 1, text.size()));
  }
  return counts;
}

}  // namespace scorch::recorder
