#include "cpu_time_reader.h"

#include "proc.h"
#include "scorch/base/clock.h"
#include "scorch/base/signal_free_thread.h"

namespace scorch::recorder {

CpuTimeReader::CpuTimeReader(bool follows_forks)
    : follows_forks_(follows_forks), thread_(signal_free_thread([this] { run(); })) {}

CpuTimeReader::~CpuTimeReader() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void CpuTimeReader::observe(const capture::Record& record) {
  const std::lock_guard lock(mutex_);
  if (const auto* sample = std::get_if<capture::Sample>(&record)) {
    // Its fork was lost, or it took another id when it ran a new program.
    if (sample->task.tid > 0) schedule_.add_running(sample->task, sample->time_ns);
  } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    if (follows_forks_) schedule_.add_new(fork->task, fork->time_ns);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    schedule_.remove(exit->task.tid);
  }
  if (!counting_ || schedule_.next_due_ns() >= wake_ns_) return;
  wake_ns_ = 0;
  changed_.notify_one();
}

void CpuTimeReader::start_with(capture::Task command) {
  const std::lock_guard lock(mutex_);
  schedule_.add_new(command, now_ns());
  counting_ = true;
  changed_.notify_one();
}

void CpuTimeReader::resume(const std::vector<capture::Task>& threads) {
  {
    const std::lock_guard lock(mutex_);
    for (const capture::Task task : threads) schedule_.add_running(task, 0);
  }
  read_all();
  const std::lock_guard lock(mutex_);
  counting_ = true;
  changed_.notify_one();
}

void CpuTimeReader::pause() {
  read_all();
  const std::lock_guard lock(mutex_);
  counting_ = false;
}

uint64_t CpuTimeReader::used_by_live_threads() {
  const std::lock_guard lock(mutex_);
  return schedule_.used_ns();
}

void CpuTimeReader::read_due(uint64_t time_ns) {
  const std::lock_guard reading(reading_);
  std::unique_lock lock(mutex_);
  for (const capture::Task task : schedule_.due_by(time_ns)) {
    lock.unlock();
    const uint64_t read_ns = now_ns();
    const uint64_t cpu_ns = read_cpu_time_ns(task.pid, task.tid);
    lock.lock();
    const std::optional<uint64_t> used_ns = schedule_.note(task.tid, cpu_ns, read_ns);
    if (used_ns && counting_) readings_.write(capture::CpuTime{read_ns, task, *used_ns});
  }
}

// Readings are taken in rounds, so that a flood of short threads does not wake this one for each.
void CpuTimeReader::run() {
  constexpr uint64_t kRoundNs = ReadingSchedule::kShortestIntervalNs, kLongestSleepNs = 60 * kNsPerSecond;
  uint64_t round_ns = 0;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const uint64_t now = now_ns();
    const uint64_t due_ns = counting_ ? std::max(schedule_.next_due_ns(), round_ns + kRoundNs) : UINT64_MAX;
    if (due_ns > now) {
      // Nothing that is added can be read before the next round.
      wake_ns_ = due_ns == round_ns + kRoundNs ? 0 : due_ns;
      changed_.wait_for(lock, std::chrono::nanoseconds(std::min(due_ns - now, kLongestSleepNs)));
      continue;
    }
    round_ns = now;
    wake_ns_ = 0;
    lock.unlock();
    read_due(now + kRoundNs / 2);
    lock.lock();
  }
}

}  // namespace scorch::recorder
