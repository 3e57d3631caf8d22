#pragma once

#include "scorch/base/wait_kind.h"
#include "scorch/capture/stack_requests.h"
#include "stack_copier.h"
#include "task_file.h"

namespace scorch::recorder {

struct CallLine {
  int64_t number = -1;  // -1 outside any system call, as in a page fault
  std::array<uint64_t, 6> arguments{};
  uint64_t stack_pointer = 0;
  uint64_t pc = 0;
};

// From a thread's `syscall` file. Empty if it is running.
std::optional<CallLine> parse_call_line(std::string_view text);

// Whether we may read the stacks of that task while it is blocked.
bool may_read_blocked(pid_t task);

// Reads the stack of a thread that is blocked, from /proc, without waking it.
class BlockedReader {
 public:
  // The requests are borrowed, and may be null.
  explicit BlockedReader(capture::StackRequests* requests) : requests_(requests) {}

  // Writes a blocking Sample with that time, and returns the kind of the wait. Empty if the thread is not
  // blocked, woke meanwhile, or may not be read.
  std::optional<WaitKind> read(capture::Task task, uint64_t time_ns, capture::RecordSink& sink);

  // What a reading now would include. Once that changes, an earlier one is worth making again.
  capture::StackRequests::Request request_for(int32_t pid) const;

  // Whether some thread could not be read for lack of permission.
  bool was_refused() const { return was_refused_; }

 private:
  struct Files {
    explicit Files(capture::Task task) : call(task, "syscall"), schedule(task, "schedstat") {}

    TaskFile call;
    TaskFile schedule;
  };

  capture::StackRequests* requests_;
  std::unordered_map<int32_t, Files> files_;
  std::unique_ptr<capture::StateReader> state_reader_;
  StackCopier copier_;
  WholeStack stack_;
  bool was_refused_ = false;
};

}  // namespace scorch::recorder
