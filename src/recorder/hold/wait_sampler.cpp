#include "wait_sampler.h"

#include <algorithm>

#include "scorch/base/clock.h"

namespace scorch::recorder {
namespace {

// From this age a wait is written while still open, so that a slice or a killed recording has it.
constexpr uint64_t kLastingWaitNs = 50'000'000;
// The rings must not go undrained for longer.
constexpr uint64_t kLongestPollNs = 2'000'000;
constexpr size_t kMostDelays = 64;

// Replaces any stack that was read for a wait that then went unwritten.
capture::Sample no_stack(capture::Task task, uint64_t time_ns) {
  return {.time_ns = time_ns, .task = task, .blocking = true};
}

}  // namespace

void WaitSampler::write(const capture::Record& record) {
  if (const auto* change = std::get_if<capture::Switch>(&record)) {
    const auto earlier = open_.extract(change->task.tid);
    // If it was out already, its return was lost, and with it the length of that wait.
    if (earlier && (!change->out || earlier.mapped().is_announced))
      end_wait(earlier.mapped(), change->time_ns);
    if (change->out) open_[change->task.tid] = {*change};
    return;
  }
  if (const auto* sample = std::get_if<capture::Sample>(&record); sample != nullptr && !sample->blocking) {
    place_delays(*sample);
  } else if (const auto* exit = std::get_if<capture::Exit>(&record)) {
    open_.erase(exit->task.tid);
    if (auto account = accounts_.extract(exit->task.tid)) settle(account.mapped(), exit->time_ns);
  }
  next_.write(record);
}

void WaitSampler::poll(uint64_t time_ns, uint64_t interval_ns) {
  interval_ns_ = interval_ns;
  const uint64_t stop_ns = now_ns() + kLongestPollNs;
  const bool reviews = time_ns >= next_review_ns_;
  if (reviews) next_review_ns_ = time_ns + kLastingWaitNs;
  for (auto& [tid, wait] : open_) {
    if (wait.left.preempted) continue;
    // A reading fails if the thread has been woken, or may not be read. So old waits are seldom tried again.
    const bool is_young = time_ns < wait.left.time_ns + kLastingWaitNs;
    const bool is_due = wait.kind ? reviews && reader_.request_for(wait.left.task.pid) != wait.request
                                  : wait.read_ns == 0 || (reviews && !wait.is_announced);
    if (is_due && now_ns() < stop_ns) read(wait, time_ns);
    if (!is_young && wait.read_ns != 0 && !wait.is_announced) announce(wait, time_ns);
  }
  if (reader_.was_refused() && !std::exchange(noted_refusal_, true))
    next_.write(capture::Note{
        "some waits have no stack, because you may not read the program's memory; record as root"});
}

void WaitSampler::read(OpenWait& wait, uint64_t time_ns) {
  wait.request = reader_.request_for(wait.left.task.pid);
  const auto kind = reader_.read(wait.left.task, time_ns, next_);
  if (kind || !wait.kind) wait.read_ns = now_ns();
  if (kind) wait.kind = kind;
  if (kind) wait.interval_ns = interval_ns_;
  if (kind) wait.reading_ns = wait.read_ns - time_ns;
}

void WaitSampler::announce(OpenWait& wait, uint64_t time_ns) {
  wait.is_announced = true;
  if (!wait.kind) next_.write(no_stack(wait.left.task, time_ns));
  next_.write(wait.left);
  if (wait.kind) next_.write(capture::Blocked{time_ns, wait.left.task, *wait.kind});
}

void WaitSampler::end_wait(const OpenWait& wait, uint64_t time_ns) {
  const capture::Task task = wait.left.task;
  if (wait.is_announced) return next_.write(capture::Switch{time_ns, task});
  const uint64_t duration_ns = time_ns - std::min(time_ns, wait.left.time_ns);
  Account& account = accounts_[task.tid];
  account.task = task;
  if (wait.left.preempted) return add_delay(account, time_ns, duration_ns);
  // A reading that ended later may be of the next wait.
  if (!wait.kind || (interval_ns_ != 0 && wait.read_ns > time_ns)) {
    account.owed_ns += static_cast<int64_t>(duration_ns);
    account.missed_ns += duration_ns;
    ++account.missed;
    return;
  }
  // To be caught it had to outlast the reading, which is harder for a short one.
  const uint64_t exposed_ns =
      std::max(duration_ns - std::min(duration_ns, wait.reading_ns), duration_ns / 4 + 1);
  const uint64_t fair_ns =
      exposed_ns < wait.interval_ns ? wait.interval_ns * duration_ns / exposed_ns : duration_ns;
  // Luck must not give a thread more waiting than it did.
  const auto most_ns = static_cast<uint64_t>(
      std::max<int64_t>(account.owed_ns + static_cast<int64_t>(2 * wait.interval_ns), 0));
  const uint64_t extra_ns = std::min(fair_ns - duration_ns, most_ns);
  account.owed_ns -= static_cast<int64_t>(extra_ns);
  next_.write(capture::Wait{time_ns, task, *wait.kind, duration_ns, duration_ns + extra_ns});
}

// Brief ones are gathered into one that stands for them.
void WaitSampler::add_delay(Account& account, uint64_t time_ns, uint64_t duration_ns) {
  constexpr uint64_t kBriefNs = 1'000'000;
  if (duration_ns < kBriefNs && (account.brief_delays_ns += duration_ns) < kBriefNs) return;
  const uint64_t weight_ns = duration_ns < kBriefNs ? std::exchange(account.brief_delays_ns, 0) : duration_ns;
  account.delays.push_back({.time_ns = time_ns,
                            .task = account.task,
                            .runnable_ns = duration_ns,
                            .runnable_weight_ns = weight_ns});
  if (account.delays.size() == kMostDelays) write_delays(account, no_stack(account.task, time_ns));
}

// A preempted thread's registers cannot be read. It is preempted as it is sampled, though: anywhere it runs.
void WaitSampler::place_delays(const capture::Sample& sample) {
  const auto account = accounts_.find(sample.task.tid);
  if (account == accounts_.end() || account->second.delays.empty()) return;
  capture::Sample place = sample;
  place.blocking = true;
  place.period = 0;
  place.kernel_chain = {};
  write_delays(account->second, place);
}

void WaitSampler::write_delays(Account& account, const capture::Sample& place) {
  for (const capture::Wait& delay : account.delays) {
    next_.write(place);
    next_.write(delay);
  }
  account.delays.clear();
}

void WaitSampler::settle(uint64_t time_ns) {
  for (auto& [tid, account] : accounts_) {
    // It would replace the stack of the wait that is open.
    if (const auto wait = open_.find(tid);
        wait == open_.end() || !(wait->second.kind || wait->second.is_announced))
      settle(account, time_ns);
  }
}

void WaitSampler::settle(Account& account, uint64_t time_ns) {
  write_delays(account, no_stack(account.task, time_ns));
  if (account.owed_ns <= 0) return;
  next_.write(no_stack(account.task, time_ns));
  const auto owed_ns = static_cast<uint64_t>(std::exchange(account.owed_ns, 0));
  const uint64_t mean_ns =
      std::exchange(account.missed_ns, 0) / std::max<uint64_t>(std::exchange(account.missed, 0), 1);
  next_.write(capture::Wait{time_ns, account.task, WaitKind::Other, std::clamp<uint64_t>(mean_ns, 1, owed_ns),
                            owed_ns});
}

}  // namespace scorch::recorder
