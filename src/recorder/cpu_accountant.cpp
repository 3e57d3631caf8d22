#include "cpu_accountant.h"

#include <algorithm>

namespace scorch::recorder {
namespace {

// An exit costs about as much as the process has touched, which stops growing with its CPU time early on.
constexpr uint64_t kMostExitWeightNs = 10'000'000;
constexpr size_t kMostExitsKept = size_t{1} << 18;

}  // namespace

void CpuAccountant::write(const capture::Record& record) {
  if (const auto* change = std::get_if<capture::Switch>(&record)) {
    if (!paused_) on_switch(*change);
    if (!keep_switches_) return;
  } else if (paused_) {
    // Only samplers are paused: forks and exits still come.
  } else if (const auto* sample = std::get_if<capture::Sample>(&record)) {
    if (!sample->blocking) seen_running(sample->task, sample->time_ns);
  } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    threads_.try_emplace(fork->task.tid, Thread{fork->task.pid});
  } else if (const auto* comm = std::get_if<capture::Comm>(&record); comm != nullptr && comm->exec) {
    on_exec(*comm);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    on_exit(*exit);
  } else if (std::holds_alternative<capture::Lost>(record)) {
    // Any thread may have left the CPU unseen.
    resumed_ns_ = 0;
    for (auto& [tid, thread] : threads_) thread.running_since_ns = 0;
  }
  next_.write(record);
}

CpuAccountant::Thread& CpuAccountant::seen_running(capture::Task task, uint64_t time_ns) {
  Thread& thread = threads_.try_emplace(task.tid, Thread{task.pid, resumed_ns_}).first->second;
  if (thread.running_since_ns == 0) thread.running_since_ns = time_ns;
  return thread;
}

void CpuAccountant::on_switch(const capture::Switch& change) {
  Thread& thread = seen_running(change.task, change.time_ns);
  if (change.out) thread.unwritten_ns += change.time_ns - std::min(thread.running_since_ns, change.time_ns);
  thread.running_since_ns = change.out ? 0 : change.time_ns;
}

void CpuAccountant::on_exec(const capture::Comm& comm) {
  // When another thread execs, the main one exits and that thread takes its id, with no record of its own
  // end.
  if (!threads_.contains(comm.task.tid)) {
    for (auto& [tid, thread] : threads_) {
      if (thread.pid != comm.task.pid) continue;
      flush_thread(tid, thread, comm.time_ns);
      thread.running_since_ns = 0;
    }
    threads_[comm.task.tid] = {comm.task.pid};
  }
  seen_running(comm.task, comm.time_ns);
}

void CpuAccountant::on_exit(const capture::Exit& exit) {
  auto node = threads_.extract(exit.task.tid);
  if (!node) return;
  flush_thread(exit.task.tid, node.mapped(), exit.time_ns);
  if (exit.task.tid == exit.task.pid && exited_.size() < kMostExitsKept)
    exited_.push_back(
        {exit.task.pid, static_cast<uint32_t>(std::min(node.mapped().written_ns, kMostExitWeightNs))});
}

void CpuAccountant::flush_thread(int32_t tid, Thread& thread, uint64_t time_ns) {
  if (thread.running_since_ns != 0 && thread.running_since_ns < time_ns)
    thread.unwritten_ns += time_ns - std::exchange(thread.running_since_ns, time_ns);
  if (thread.unwritten_ns == 0) return;
  next_.write(capture::CpuTime{time_ns, {thread.pid, tid}, thread.unwritten_ns});
  written_ns_ += thread.unwritten_ns;
  thread.written_ns += std::exchange(thread.unwritten_ns, 0);
}

void CpuAccountant::flush(uint64_t time_ns) {
  for (auto& [tid, thread] : threads_) flush_thread(tid, thread, time_ns);
}

void CpuAccountant::resume(uint64_t time_ns) {
  paused_ = false;
  resumed_ns_ = time_ns;
}

void CpuAccountant::pause(uint64_t time_ns) {
  flush(time_ns);
  threads_.clear();
  paused_ = true;
}

void CpuAccountant::settle(uint64_t kernel_total_ns, capture::Task command, uint64_t time_ns) {
  if (kernel_total_ns <= written_ns_) return;
  uint64_t missing_ns = kernel_total_ns - written_ns_;
  double total_weight = 1;
  for (const Exited& process : exited_) total_weight += process.weight_ns;
  const double share = std::min(static_cast<double>(missing_ns) / total_weight, 1.0);
  for (const Exited& process : exited_) {
    const uint64_t used_ns = std::min(static_cast<uint64_t>(share * process.weight_ns), missing_ns);
    if (process.pid == command.pid || used_ns == 0) continue;
    next_.write(capture::CpuTime{time_ns, {process.pid, process.pid}, used_ns});
    missing_ns -= used_ns;
  }
  next_.write(capture::CpuTime{time_ns, command, missing_ns});
}

}  // namespace scorch::recorder
