#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "scorch/capture/records.h"
#include "wait_messages.h"

namespace scorch::recorder::bpf {

// Turns the program's messages about waits into capture records. A wait is told of as its thread gets a CPU,
// and its user stack a moment later, so each is held until then.
class WaitAssembler {
 public:
  // `next` is borrowed.
  explicit WaitAssembler(capture::RecordSink& next) : next_(next) {}

  // `sample` has the snapshot's time, registers and stacks.
  void take(const Snapshot& snapshot, capture::Sample sample);
  // Writes the waits that are held, without their user stacks.
  void flush();

 private:
  struct Held {
    capture::Task task;
    WaitFacts facts;
    std::vector<uint64_t> kernel_chain;
  };
  struct Waiter {
    std::vector<Held> held;
    uint64_t stack_written_ns = 0;  // the start of a wait whose stack came ahead of it
  };

  void on_wait(const WaitFacts& facts, const capture::Sample& sample);
  void on_stack(uint64_t since_ns, const capture::Sample& sample);
  void on_waker(const WakerFacts& facts, capture::Sample sample);
  void write(const Held& wait, const capture::Sample* user_stack);

  capture::RecordSink& next_;
  absl::flat_hash_map<int32_t, Waiter> waiters_;  // by tid; only those with something to remember
};

}  // namespace scorch::recorder::bpf
