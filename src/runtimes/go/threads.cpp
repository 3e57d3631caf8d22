#include "threads.h"

#include <algorithm>
#include <utility>

#include "../own_tid.h"

namespace scorch::runtimes::go {

void Threads::publish(capture::Task task, const Known& known) {
  if (capture::StackRequests* requests = host_.requests()) requests->describe_go_thread(task, known.place);
}

void Threads::try_goroutine(capture::Task task, uint64_t goroutine) {
  constexpr size_t kMostThreads = 20'000;
  constexpr uint64_t kThreadOfGoroutine = 48;
  if (known_.size() > kMostThreads) known_.clear();
  Known& known = known_[task.tid];
  uint64_t thread = 0;
  std::array<uint64_t, 12> fields{};
  if (known.is_trusted ||
      !host_.read(goroutine + kThreadOfGoroutine, std::as_writable_bytes(std::span{&thread, 1})) ||
      !host_.read(thread, std::as_writable_bytes(std::span{fields})))
    return;
  if (known.own_id == 0) known.own_id = tid_in_own_namespace(task.tid);
  // The goroutine may have moved since the sample. The id follows a saved context, whose size varies.
  const auto* id = std::find(fields.begin() + 7, fields.end(), known.own_id);
  if (id == fields.end()) return;
  known.place = {thread, thread + goroutine_offset_, thread + static_cast<uint64_t>(id - fields.begin()) * 8,
                 *id, known.place.is_called_back};
  known.is_trusted = true;
  publish(task, known);
}

void Threads::note_callback(capture::Task task) {
  Known& known = known_[task.tid];
  if (std::exchange(known.place.is_called_back, 1) == 0 && known.is_trusted) publish(task, known);
}

void Threads::doubt(capture::Task task) { known_[task.tid].is_trusted = false; }

}  // namespace scorch::runtimes::go
