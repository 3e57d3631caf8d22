#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "scorch/base/unique_fd.h"
#include "scorch/capture/records.h"

namespace scorch::recorder {

// A short file in a thread's /proc folder that is read again and again. Opening one costs more than reading
// it, so the first few hundred stay open.
class TaskFile {
 public:
  TaskFile() = default;
  TaskFile(capture::Task task, std::string_view name);
  explicit TaskFile(std::string path) : path_(std::move(path)) {}
  TaskFile(TaskFile&&) = default;
  TaskFile& operator=(TaskFile&& other) noexcept;
  ~TaskFile();

  // Empty if it cannot be read. Valid until this thread next reads any such file.
  std::string_view read();

 private:
  std::string path_;
  UniqueFd fd_;
};

// The scheduler's account of a thread.
struct SchedulerCounts {
  uint64_t cpu_ns = 0;    // up to a tick behind while it is on a CPU
  uint64_t delay_ns = 0;  // spent waiting for a CPU, in waits that have ended
  uint64_t turns = 0;     // times that it has been given one
};

// From a `schedstat` file.
std::optional<SchedulerCounts> parse_scheduler_counts(std::string_view text);

}  // namespace scorch::recorder
