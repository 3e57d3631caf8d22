#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "scorch/base/unique_fd.h"

namespace scorch::recorder {

struct CaughtSignal {
  int number = 0;
  bool from_terminal = false;  // so the whole foreground process group got it
};

// Turns signals into messages for one thread to wait on. Only one may exist at a time.
class SignalPipe {
 public:
  SignalPipe();
  ~SignalPipe();

  void watch(std::initializer_list<int> signals);
  static bool was_ignored(int signal);
  // Undoes every watch(). Safe between fork and exec.
  static void restore_dispositions();

  // Empty once the monotonic clock reaches the deadline.
  std::optional<CaughtSignal> wait(uint64_t deadline_ns);
  // Safe from any thread.
  static void post(CaughtSignal signal);

 private:
  UniqueFd read_end_, write_end_;
};

}  // namespace scorch::recorder
