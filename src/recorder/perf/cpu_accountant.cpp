#include "cpu_accountant.h"

#include <algorithm>

#include "scorch/base/clock.h"

namespace scorch::recorder {
namespace {

// An exit costs about as much as the process has touched, which stops growing with its CPU time early on.
constexpr uint64_t kMostExitWeightNs = 10'000'000;
constexpr uint64_t kSwitchWeightNs = 20'000;
constexpr uint64_t kLongestSwitchNs = 100'000;  // in a virtual machine on a busy host
constexpr size_t kMostExitsKept = size_t{1} << 18;

// Readings pay above this many switches a second, plus the cost of reading each thread, plus the harm of
// missing the end of each one that exits.
constexpr uint64_t kCheapSwitchRate = 5000;
constexpr uint64_t kSwitchesPerThreadRead = 60;
constexpr uint64_t kSwitchesPerExit = 300;

}  // namespace

void CpuAccountant::write(const capture::Record& record) {
  if (!paused_) observe(record);
  const auto* change = std::get_if<capture::Switch>(&record);
  if (change == nullptr) return next_.write(record);
  if (settings_.keep_switches) next_.write(with_middle(*change));
}

// Time that was topped up must not count as waiting too, so the next waits end that much sooner.
capture::Switch CpuAccountant::with_middle(capture::Switch change) {
  const auto found = threads_.find(change.task.tid);
  if (found == threads_.end()) return change;
  Thread& thread = found->second;
  const uint64_t left_ns = std::exchange(thread.left_ns, change.out ? change.time_ns : UINT64_MAX);
  if (change.out || left_ns > change.time_ns) return change;
  const uint64_t middle_ns = std::min({thread.topped_up_ns, change.time_ns - left_ns, kLongestSwitchNs});
  thread.topped_up_ns -= middle_ns;
  change.time_ns -= middle_ns;
  return change;
}

void CpuAccountant::observe(const capture::Record& record) {
  if (const auto* change = std::get_if<capture::Switch>(&record)) {
    if (!uses_readings_) on_switch(*change);
  } else if (const auto* sample = std::get_if<capture::Sample>(&record)) {
    if (sample->blocking) return;
    Thread& thread = seen_running(sample->task, sample->time_ns);
    if (uses_readings_ && sample->event == settings_.clock) thread.sampled_ns += sample->period;
  } else if (const auto* fork = std::get_if<capture::Fork>(&record)) {
    if (settings_.inherited)
      threads_.try_emplace(fork->task.tid, Thread{.pid = fork->task.pid, .origin_ns = 0, .reading_ns = 0});
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    if (comm->exec && settings_.inherited) on_exec(*comm);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    on_exit(*exit);
  }
}

void CpuAccountant::lose_track() {
  for (auto& [tid, thread] : threads_) thread.running_since_ns = thread.unseen_since_ns = 0;
}

CpuAccountant::Thread& CpuAccountant::seen_running(capture::Task task, uint64_t time_ns) {
  Thread& thread = threads_.try_emplace(task.tid, Thread{task.pid}).first->second;
  const uint64_t unseen_since_ns = std::exchange(thread.unseen_since_ns, 0);
  if (thread.running_since_ns == 0 && !uses_readings_)
    thread.running_since_ns = unseen_since_ns != 0 ? unseen_since_ns : time_ns;
  return thread;
}

void CpuAccountant::on_switch(const capture::Switch& change) {
  Thread& thread = seen_running(change.task, change.time_ns);
  if (change.out) thread.unwritten_ns += change.time_ns - std::min(thread.running_since_ns, change.time_ns);
  thread.running_since_ns = change.out ? 0 : change.time_ns;
  switches_ += change.out;
  thread.switches += change.out;
}

void CpuAccountant::on_exec(const capture::Comm& comm) {
  // When another thread execs, the main one exits and that thread takes its id, with no record of its own
  // end.
  if (!threads_.contains(comm.task.tid)) {
    for (auto& [tid, thread] : threads_) {
      if (thread.pid == comm.task.pid) flush_thread(tid, thread, comm.time_ns);
    }
    std::erase_if(threads_, [&](const auto& entry) { return entry.second.pid == comm.task.pid; });
  }
  seen_running(comm.task, comm.time_ns);
}

void CpuAccountant::on_exit(const capture::Exit& exit) {
  if (!threads_.contains(exit.task.tid)) return;
  Thread& thread = seen_running(exit.task, exit.time_ns);
  thread.unwritten_ns += thread.sampled_ns;
  flush_thread(exit.task.tid, thread, exit.time_ns);
  uint64_t weight_ns = exit.task.tid == exit.task.pid ? std::min(thread.written_ns, kMostExitWeightNs) : 0;
  weight_ns += std::min(thread.switches * kSwitchWeightNs, thread.written_ns);
  if (uses_readings_) weight_ns += thread.last_rise_ns - std::min(thread.sampled_ns, thread.last_rise_ns);
  if (weight_ns != 0 && exited_.size() < kMostExitsKept)
    exited_.push_back({exit.task, static_cast<uint32_t>(std::min<uint64_t>(weight_ns, UINT32_MAX))});
  threads_.erase(exit.task.tid);
  ++exits_;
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

void CpuAccountant::resume(uint64_t time_ns, const std::vector<capture::Task>& threads) {
  paused_ = false;
  judged_ns_ = time_ns;
  for (const capture::Task task : threads) threads_[task.tid] = {task.pid, time_ns};
}

void CpuAccountant::pause(uint64_t time_ns) {
  for (auto& [tid, thread] : threads_) thread.unwritten_ns += thread.sampled_ns;
  flush(time_ns);
  threads_.clear();
  paused_ = true;
}

bool CpuAccountant::wants_readings(uint64_t time_ns) {
  const uint64_t span_ns = std::max<uint64_t>(time_ns - std::exchange(judged_ns_, time_ns), 1);
  const auto rate_of = [&](uint64_t& count) { return std::exchange(count, 0) * kNsPerSecond / span_ns; };
  if (!uses_readings_) switches_a_second_ = rate_of(switches_);
  const uint64_t break_even =
      kCheapSwitchRate + threads_.size() * kSwitchesPerThreadRead + rate_of(exits_) * kSwitchesPerExit;
  return !settings_.keep_switches && switches_a_second_ > break_even;
}

std::vector<CpuAccountant::Reading> CpuAccountant::blank_readings(uint64_t least_switches) const {
  std::vector<Reading> readings;
  for (const auto& [tid, thread] : threads_) {
    if (thread.switches >= least_switches) readings.push_back({{thread.pid, tid}});
  }
  return readings;
}

void CpuAccountant::top_up(const std::vector<Reading>& readings, uint64_t time_ns) {
  for (const auto& [task, cpu_ns] : readings) {
    const auto found = threads_.find(task.tid);
    if (found == threads_.end() || cpu_ns == 0) continue;
    Thread& thread = found->second;
    flush_thread(task.tid, thread, time_ns);
    const auto beyond_ours_ns = static_cast<int64_t>(cpu_ns - thread.written_ns);
    if (!thread.origin_ns) {
      thread.origin_ns = beyond_ours_ns;
      continue;
    }
    // The reading of a running thread is up to a scheduler tick old, which must not pass for missed time.
    const auto most_ns = static_cast<int64_t>(std::exchange(thread.switches, 0) * kLongestSwitchNs);
    const auto missed_ns =
        static_cast<uint64_t>(std::clamp<int64_t>(beyond_ours_ns - *thread.origin_ns, 0, most_ns));
    thread.unwritten_ns += missed_ns;
    thread.topped_up_ns += missed_ns;
  }
}

void CpuAccountant::take_readings(const std::vector<Reading>& readings, uint64_t time_ns, bool more_follow) {
  flush(time_ns);
  for (auto& [tid, thread] : threads_) {
    if (!uses_readings_) thread.reading_ns.reset();
    thread.running_since_ns = 0;
    thread.unseen_since_ns = more_follow ? 0 : time_ns;
  }
  for (const Reading& reading : readings) {
    const auto found = threads_.find(reading.task.tid);
    if (found == threads_.end() || reading.cpu_ns == 0) continue;
    Thread& thread = found->second;
    const auto before_ns = std::exchange(thread.reading_ns, reading.cpu_ns);
    thread.last_rise_ns =
        before_ns ? reading.cpu_ns - std::min(*before_ns, reading.cpu_ns) : thread.sampled_ns;
    thread.unwritten_ns += thread.last_rise_ns;
    thread.sampled_ns = 0;
    thread.origin_ns = static_cast<int64_t>(reading.cpu_ns - thread.written_ns - thread.unwritten_ns);
  }
  uses_readings_ = more_follow;
}

void CpuAccountant::settle(uint64_t kernel_total_ns, capture::Task command, uint64_t time_ns) {
  if (kernel_total_ns <= written_ns_) return;
  uint64_t missing_ns = kernel_total_ns - written_ns_;
  double total_weight = 1;
  for (const Exited& thread : exited_) total_weight += thread.weight_ns;
  const double share = std::min(static_cast<double>(missing_ns) / total_weight, 1.0);
  for (const Exited& thread : exited_) {
    const uint64_t used_ns = std::min(static_cast<uint64_t>(share * thread.weight_ns), missing_ns);
    if (thread.task.tid == command.tid || used_ns == 0) continue;
    next_.write(capture::CpuTime{time_ns, thread.task, used_ns});
    missing_ns -= used_ns;
  }
  next_.write(capture::CpuTime{time_ns, command, missing_ns});
}

}  // namespace scorch::recorder
