#pragma once

#include <sys/types.h>

#include <memory>

#include "scorch/base/bytes.h"
#include "scorch/runtimes/python/walk_state.h"

namespace scorch::runtimes::python {

// Runs the walk from outside a process. Each thread that reads needs its own.
class StackReader {
 public:
  StackReader();
  ~StackReader();

  // The runtime state for a sample of a thread that stays still meanwhile; it holds until the next call.
  // Without a thread pointer, the thread's state is found from what the kernel knows of it.
  Bytes read(const python_interpreter& python, pid_t tid, uint64_t time_ns, uint64_t thread_pointer = 0);

  // The last result will not be passed on.
  void drop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch::runtimes::python
