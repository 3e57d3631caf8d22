#include "scorch/capture/stack_requests.h"

#include <algorithm>

namespace scorch::capture {

void StackRequests::fell_short(int32_t pid, uint64_t copied_bytes) {
  const uint64_t wanted = 4 * std::max<uint64_t>(copied_bytes, 64 << 10);
  if (of(pid).stack_bytes >= wanted) return;
  change(pid, [&](Request& request) { request.stack_bytes = std::max(request.stack_bytes, wanted); });
}

void StackRequests::copies_suffice(int32_t pid) {
  change(pid, [](Request& request) { request.stack_bytes = 0; });
}

void StackRequests::has_interpreter(int32_t pid, std::shared_ptr<const Interpreter> interpreter) {
  change(pid, [&](Request& request) {
    request.runtime_state = true;
    request.interpreter = std::move(interpreter);
  });
}

void StackRequests::has_goroutines(int32_t pid) {
  if (!of(pid).goroutines) change(pid, [](Request& request) { request.goroutines = true; });
}

void StackRequests::describe_go_thread(Task task, const GoThread& thread) {
  const std::lock_guard lock(mutex_);
  go_threads_[{task.pid, task.tid}] = thread;
}

std::optional<GoThread> StackRequests::go_thread(Task task) const {
  const std::lock_guard lock(mutex_);
  const auto found = go_threads_.find({task.pid, task.tid});
  return found != go_threads_.end() ? std::optional{found->second} : std::nullopt;
}

void StackRequests::inherit(int32_t pid, int32_t parent) {
  change(pid, [inherited = of(parent)](Request& request) { request = inherited; });
}

void StackRequests::forget(int32_t pid) {
  change(pid, [](Request& request) { request = {}; });
  const std::lock_guard lock(mutex_);
  go_threads_.erase(go_threads_.lower_bound({pid, 0}), go_threads_.upper_bound({pid, INT32_MAX}));
}

StackRequests::Request StackRequests::of(int32_t pid) const {
  const std::lock_guard lock(mutex_);
  const auto found = requests_.find(pid);
  return found != requests_.end() ? found->second : Request{};
}

void StackRequests::listen(std::function<void(bool)> listener) {
  const std::lock_guard lock(changing_);
  listener_ = std::move(listener);
  if (listener_) listener_(!requests_.empty());
}

void StackRequests::listen_for_interpreters(InterpreterListener listener) {
  const std::lock_guard lock(changing_);
  interpreter_listener_ = std::move(listener);
}

void StackRequests::change(int32_t pid, const std::function<void(Request&)>& edit) {
  const std::lock_guard changing(changing_);
  const bool had_any = !requests_.empty();
  const auto had_interpreter = of(pid).interpreter;
  {
    const std::lock_guard lock(mutex_);
    Request& request = requests_[pid];
    edit(request);
    if (!request) requests_.erase(pid);
  }
  if (listener_ && had_any == requests_.empty()) listener_(!had_any);
  if (const auto interpreter = of(pid).interpreter; interpreter_listener_ && interpreter != had_interpreter)
    interpreter_listener_(pid, interpreter.get());
}

}  // namespace scorch::capture
