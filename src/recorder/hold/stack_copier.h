#pragma once

#include <unordered_map>
#include <vector>

#include "scorch/capture/go_thread.h"
#include "scorch/capture/records.h"

namespace scorch::recorder {

// As much as is mapped from `address` on, in `buffer`. Empty, with errno set, if none can be read.
Bytes read_thread_memory(pid_t tid, uint64_t address, std::span<std::byte> buffer);

// Bytes from one address up. The buffer is kept from one use to the next, and only grows.
struct StackCopy {
  uint64_t address = 0;
  size_t size = 0;
  std::vector<std::byte> buffer;

  Bytes bytes() const { return std::span{buffer}.first(size); }
};

struct WholeStack {
  StackCopy inner;  // from the stack pointer
  StackCopy outer;  // if that is on a signal stack: the stack that the signal interrupted

  void give_to(capture::Sample& sample) const;
};

// Where the stack pointer was when a signal moved the thread to the signal stack that `stack` is a copy of.
// 0 if it is no such thing.
uint64_t interrupted_stack_pointer(uint64_t address, Bytes stack);

// Of a Go thread that is not running: the stack that it is not on, unless `into` already holds another.
void copy_other_go_stack(pid_t tid, const GoThread& thread, uint64_t stack_pointer, StackCopy& into);

// Copies the stacks of threads that are not running.
class StackCopier {
 public:
  static constexpr uint64_t kMostBytes = 64 << 20;

  // A thread's own stack is copied to its end. A fiber's may be any part of the heap, so only
  // `unbounded_bytes` of such a stack are. False, with errno set, if nothing can be read.
  bool copy(capture::Task task, uint64_t stack_pointer, uint64_t unbounded_bytes, WholeStack& into);
  // The process has ended, or runs another program.
  void forget(int32_t pid) { layouts_.erase(pid); }

 private:
  struct Region {
    uint64_t start;
    uint64_t end;
    bool is_stack;
  };
  struct Layout {
    std::vector<Region> regions;  // the writable ones, rising
    uint64_t fresh_until_ns = 0;
  };

  static Layout read_layout(capture::Task task);
  uint64_t bytes_above(capture::Task task, uint64_t address, uint64_t unbounded_bytes);

  std::unordered_map<int32_t, Layout> layouts_;
};

}  // namespace scorch::recorder
