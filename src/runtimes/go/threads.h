#pragma once

#include <unordered_map>

#include "scorch/capture/stack_requests.h"
#include "scorch/runtimes/runtime.h"

namespace scorch::runtimes::go {

// Finds the runtime's description of each thread, and tells the sampler where it is.
class Threads {
 public:
  // `goroutine_offset` is that of the current goroutine in a description.
  Threads(Host& host, uint64_t goroutine_offset) : host_(host), goroutine_offset_(goroutine_offset) {}

  // `goroutine` may be the one that the thread was running, or any other number.
  void try_goroutine(capture::Task task, uint64_t goroutine);
  void note_callback(capture::Task task);
  // The description has passed to another thread, or the sampler has yet to hear of it.
  void doubt(capture::Task task);

 private:
  struct Known {
    uint64_t own_id = 0;  // in its pid namespace
    GoThread place{};
    bool is_trusted = false;
  };
  void publish(capture::Task task, const Known& known);

  Host& host_;
  const uint64_t goroutine_offset_;
  std::unordered_map<int32_t, Known> known_;
};

}  // namespace scorch::runtimes::go
