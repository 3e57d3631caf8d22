#include "reading_schedule.h"

#include <algorithm>

namespace scorch::recorder {
namespace {

constexpr uint64_t kUsualIntervalNs = 100'000'000;
// A reading takes about 10 µs. With many threads the intervals grow, to keep to these rates.
constexpr uint64_t kNsPerBusyReading = 500'000, kNsPerIdleReading = 5'000'000;

}  // namespace

void ReadingSchedule::add(int32_t tid, const Thread& thread) {
  remove(tid);
  threads_.emplace(tid, thread);
  queue_.emplace(thread.due_ns, tid);
}

void ReadingSchedule::add_new(capture::Task task, uint64_t time_ns) {
  add(task.tid, {task.pid, time_ns, 0, time_ns + kShortestIntervalNs});
}

void ReadingSchedule::add_running(capture::Task task, uint64_t time_ns) {
  if (!threads_.contains(task.tid)) add(task.tid, {task.pid, 0, std::nullopt, time_ns});
}

void ReadingSchedule::remove(int32_t tid) {
  if (const auto node = threads_.extract(tid)) queue_.erase({node.mapped().due_ns, tid});
}

std::vector<capture::Task> ReadingSchedule::due_by(uint64_t time_ns) const {
  std::vector<capture::Task> due;
  for (const auto& [due_ns, tid] : queue_) {
    if (due_ns > time_ns) break;
    due.push_back({threads_.at(tid).pid, tid});
  }
  return due;
}

uint64_t ReadingSchedule::used_ns() const {
  uint64_t sum_ns = 0;
  for (const auto& [tid, thread] : threads_) sum_ns += thread.cpu_ns.value_or(0);
  return sum_ns;
}

std::optional<uint64_t> ReadingSchedule::note(int32_t tid, uint64_t cpu_ns, uint64_t time_ns) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return std::nullopt;
  Thread thread = found->second;
  const std::optional<uint64_t> before_ns = std::exchange(thread.cpu_ns, cpu_ns);
  if (cpu_ns == 0 && before_ns != 0) {
    remove(tid);
    return std::nullopt;
  }
  const uint64_t spacing_ns = before_ns == cpu_ns ? kNsPerIdleReading : kNsPerBusyReading;
  const uint64_t longest_ns = std::max(kUsualIntervalNs, threads_.size() * spacing_ns);
  const uint64_t age_ns = time_ns - std::min(thread.seen_ns, time_ns);
  thread.due_ns = time_ns + std::clamp(age_ns, kShortestIntervalNs, longest_ns);
  add(tid, thread);
  // A new thread that shows nothing has either not run yet or already gone.
  if (!before_ns || cpu_ns == 0 || cpu_ns < *before_ns) return std::nullopt;
  return cpu_ns - *before_ns;
}

}  // namespace scorch::recorder
