#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>

#include "program.h"
#include "scorch/capture/records.h"
#include "wait_messages.h"

namespace scorch::recorder::bpf {

// What the program's table of threads shows and no message tells: the time that each has run, and the waits
// that are still going on. Use it with the drainer held off, or on its thread.
class ThreadStates {
 public:
  // Writes a blocked thread's stack and kind of wait, if it can.
  using BlockedReader = std::function<void(capture::Task)>;

  // Borrows the first two.
  ThreadStates(Program& program, capture::RecordSink& next, BlockedReader read_blocked)
      : program_(program), next_(next), read_blocked_(std::move(read_blocked)) {}

  // Just after the program has begun to watch: enters the threads that it has not yet seen, and may never.
  void add(const std::vector<capture::Task>& threads, uint64_t since_ns);
  // Writes the time that each thread has run, and the start of each wait that has lasted `least_ns`, or
  // that is a main thread's.
  void catch_up(uint64_t time_ns, uint64_t least_ns);
  // The thread has exited, having run that long in all.
  void end(capture::Task task, uint64_t time_ns, uint64_t ran_ns);
  // Once the program has stopped watching: ends every wait, and empties the table.
  void end_all(uint64_t time_ns);

 private:
  struct Written {
    uint64_t ran_ns = 0;
    uint64_t wait_since_ns = 0;
  };
  using Visitor = std::function<void(capture::Task, const ThreadState&)>;

  void for_each(const Visitor& visit);
  void write_ran(capture::Task task, uint64_t time_ns, uint64_t ran_ns);

  Program& program_;
  capture::RecordSink& next_;
  BlockedReader read_blocked_;
  absl::flat_hash_map<int32_t, Written> written_;  // by tid
};

}  // namespace scorch::recorder::bpf
