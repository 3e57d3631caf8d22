#include "request_relay.h"

#include <bpf/bpf.h>

namespace scorch::recorder::bpf {

void RequestRelay::write(const capture::Record& record) {
  if (const auto* sample = std::get_if<capture::Sample>(&record)) {
    if (requests_ != nullptr) relay(sample->task.pid);
    if (requests_ != nullptr) relay_go_thread(sample->task);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    if (exit->task.pid == exit->task.tid) forget(exit->task.pid);
    if (go_threads_.erase(exit->task.tid) != 0)
      ::bpf_map_delete_elem(program_.map("go_threads"), &exit->task.tid);
  }
  next_.write(record);
}

void RequestRelay::relay(int32_t pid) {
  const auto bytes = static_cast<uint32_t>(std::min<uint64_t>(requests_->of(pid).stack_bytes, UINT32_MAX));
  if (bytes == 0) return forget(pid);
  // If the map is full, the process keeps the usual copies.
  if (std::exchange(longer_copies_[pid], bytes) != bytes)
    ::bpf_map_update_elem(program_.map("longer_copies"), &pid, &bytes, BPF_ANY);
}

void RequestRelay::relay_go_thread(capture::Task task) {
  const auto thread = requests_->go_thread(task);
  if (!thread || std::memcmp(&go_threads_[task.tid], &*thread, sizeof *thread) == 0) return;
  go_threads_[task.tid] = *thread;
  ::bpf_map_update_elem(program_.map("go_threads"), &task.tid, &*thread, BPF_ANY);
}

void RequestRelay::forget(int32_t pid) {
  if (longer_copies_.erase(pid) != 0) ::bpf_map_delete_elem(program_.map("longer_copies"), &pid);
}

}  // namespace scorch::recorder::bpf
