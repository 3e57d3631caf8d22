#include "task_tracker.h"

#include <set>

#include "proc.h"
#include "scorch/base/clock.h"

namespace scorch::recorder {
namespace {

// The kernel gives id 0 to every task outside our pid namespace, so what it says of one would be taken for
// all.
bool describes_an_outsider(const capture::Record& record) {
  if (const auto* mapping = std::get_if<capture::Mapping>(&record)) return mapping->pid == 0;
  if (const auto* comm = std::get_if<capture::Comm>(&record)) return comm->task.tid == 0;
  if (const auto* fork = std::get_if<capture::Fork>(&record)) return fork->task.tid == 0;
  const auto* exit = std::get_if<capture::Exit>(&record);
  return exit != nullptr && exit->task.tid == 0;
}

}  // namespace

// An idle CPU has id 0 too, but no user context.
void TaskTracker::write_idle_or_outsider(capture::Sample sample) {
  const bool is_outsider = sample.registers != nullptr || !sample.user_chain.empty();
  if (sample.blocking || (!is_outsider && !options_.idle)) return;
  if (is_outsider && !std::exchange(has_seen_outsider_, true)) {
    next_.write(
        capture::Note{"processes outside this pid namespace have no names and no user frames\n"
                      "record on the host; in Docker: docker run --pid=host"});
  }
  if (std::exchange(is_zero_an_outsider_, is_outsider) != is_outsider)
    next_.write(
        capture::Comm{sample.time_ns, sample.task, is_outsider ? "[other pid namespace]" : "swapper"});
  constexpr uint64_t kUnknownAddress[] = {0};
  if (is_outsider) sample.user_chain = kUnknownAddress;
  sample.registers = nullptr;
  sample.stack = sample.outer_stack = sample.runtime_state = {};
  next_.write(sample);
}

void TaskTracker::write(const capture::Record& record) {
  if (describes_an_outsider(record)) return;
  if (const auto* sample = std::get_if<capture::Sample>(&record)) {
    if (paused_ || (sample->blocking && !can_wait(sample->task))) return;
    if (sample->task.tid == 0) return write_idle_or_outsider(*sample);
    if (losses_ != 0) describe_after_loss(*sample);
  } else if (const auto* change = std::get_if<capture::Switch>(&record)) {
    if (paused_ || !can_wait(change->task)) return;
    if (options_.off_cpu && change->out) {
      waiting_[change->task.tid] = change->task.pid;
    } else {
      waiting_.erase(change->task.tid);
    }
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    waiting_.erase(exit->task.tid);
    descendants_.erase(exit->task.tid);
    described_.erase(exit->task.tid);
  } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    if (!options_.is_cpu_wide() && fork->task.pid != fork->parent.pid) descendants_.insert(fork->task.pid);
  }
  next_.write(record);
}

void TaskTracker::describe_after_loss(const capture::Sample& sample) {
  // Reading /proc must not make a steady overflow worse.
  constexpr uint64_t kLeastGapNs = 250'000'000;
  if (sample.task.pid <= 0) return;
  Description& last = described_[sample.task.pid];
  if (last.losses == losses_ || sample.time_ns < last.time_ns + kLeastGapNs) return;
  last = {losses_, sample.time_ns};
  describe_process(sample.task.pid, sample.time_ns, next_);
}

void TaskTracker::describe_running(capture::RecordSink& sink) const {
  std::set<pid_t> processes;
  if (options_.is_cpu_wide()) {
    for (const pid_t pid : all_processes()) processes.insert(pid);
  }
  for (const auto* ids : {&options_.pids, &options_.tids}) {
    for (const pid_t id : *ids) processes.insert(process_of(id));
  }
  for (const pid_t pid : processes) describe_process(pid, now_ns(), sink);
}

std::vector<capture::Task> TaskTracker::sampled_threads() const {
  std::vector<capture::Task> threads;
  for (const pid_t tid : options_.tids) threads.push_back({process_of(tid), tid});
  if (options_.is_threads_only() || !options_.cpus.empty()) return threads;
  std::vector<pid_t> processes = options_.is_cpu_wide() ? all_processes() : std::vector<pid_t>{};
  if (command_ != 0) processes.push_back(command_);
  for (const pid_t id : options_.pids) processes.push_back(process_of(id));
  processes.insert(processes.end(), descendants_.begin(), descendants_.end());
  for (const capture::Task task : tasks_of(processes)) threads.push_back(task);
  return threads;
}

void TaskTracker::resume(uint64_t time_ns, const std::vector<capture::Task>& threads) {
  paused_ = false;
  if (!options_.off_cpu) return;
  for (const capture::Task task : threads) {
    const auto stat = read_task_stat(task.pid, task.tid);
    if (stat && stat->state != 'R' && !stat->is_dead()) write(capture::Switch{time_ns, task, true});
  }
}

void TaskTracker::pause(uint64_t time_ns) {
  for (const auto& [tid, pid] : std::exchange(waiting_, {}))
    next_.write(capture::Switch{time_ns, {pid, tid}});
  paused_ = true;
}

}  // namespace scorch::recorder
