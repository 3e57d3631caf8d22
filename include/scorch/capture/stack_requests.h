#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "scorch/capture/go_thread.h"
#include "scorch/capture/records.h"

namespace scorch::capture {

struct Interpreter;

// Reads Sample::runtime_state from a thread that is not running. One thread uses it at a time.
class StateReader {
 public:
  virtual ~StateReader() = default;
  // Valid until the next call. Empty if there is nothing to read.
  virtual Bytes read(Task task) = 0;
  // What read() last gave will not reach the unwinder.
  virtual void discard_last() = 0;
};

// What the live unwinder asks of a sampler, for the processes whose samples need more than the kernel's copy
// of the stack. Any thread may use it.
class StackRequests {
 public:
  struct Request {
    uint64_t stack_bytes = 0;  // how far to read a stack whose end is not known; 0 if copies have sufficed
    bool runtime_state = false;
    std::shared_ptr<const Interpreter> interpreter;
    bool goroutines = false;  // enough samples need go_thread() to be worth holding threads for

    bool operator==(const Request&) const = default;
    explicit operator bool() const { return stack_bytes != 0 || runtime_state || goroutines; }
  };

  // Set before recording starts. Each thread that takes samples makes a reader of its own.
  std::function<std::unique_ptr<StateReader>()> make_state_reader;

  // A walk ran off the end of a copy of this size.
  void fell_short(int32_t pid, uint64_t copied_bytes);
  // The process's stacks fit in the kernel's copy again.
  void copies_suffice(int32_t pid);
  void has_interpreter(int32_t pid, std::shared_ptr<const Interpreter> interpreter = {});
  void has_goroutines(int32_t pid);
  void describe_go_thread(Task task, const GoThread& thread);
  // A forked process starts with its parent's request.
  void inherit(int32_t pid, int32_t parent);
  // The process has ended, or runs another program.
  void forget(int32_t pid);

  Request of(int32_t pid) const;
  // For other_go_stack(), whose result is to be the sample's outer stack.
  std::optional<GoThread> go_thread(Task task) const;
  // Calls `listener` now, and whenever there come to be some requests or none. Null stops the calls.
  void listen(std::function<void(bool any)> listener);
  // Calls `listener` whenever a process gets an interpreter, or with null, loses it. Null stops the calls.
  using InterpreterListener = std::function<void(int32_t pid, const Interpreter*)>;
  void listen_for_interpreters(InterpreterListener listener);

 private:
  void change(int32_t pid, const std::function<void(Request&)>& edit);

  std::mutex changing_;  // guards the listeners, and keeps their calls in order
  std::function<void(bool)> listener_;
  InterpreterListener interpreter_listener_;
  mutable std::mutex mutex_;  // guards the two maps, and is never held for long
  std::unordered_map<int32_t, Request> requests_;
  std::map<std::pair<int32_t, int32_t>, GoThread> go_threads_;  // by pid and tid
};

}  // namespace scorch::capture
