#include "time_ledger.h"

#include <algorithm>

namespace scorch {

TimeLedger::Account& TimeLedger::account(capture::Task task) {
  Account& found = accounts_[task.tid];
  found.task = task;
  found.sampled_ns.resize(clock_events_.size());
  return found;
}

void TimeLedger::apply(const capture::Record& record) {
  if (const auto* session = std::get_if<capture::Session>(&record)) {
    for (size_t event = 0; event < std::min(session->events.size(), Profile::kMaxEvents); ++event) {
      if (session->events[event].unit == Unit::Nanoseconds)
        clock_events_.push_back(static_cast<EventId>(event));
    }
    off_cpu_ = session->off_cpu && !clock_events_.empty();
  } else if (const auto* counted = std::get_if<capture::CpuTime>(&record)) {
    Account& owner = account(counted->task);
    owner.counted_ns += counted->used_ns;
    owner.counted_at_ns = counted->time_ns;
    owner.thread = book_.thread_id(counted->task);
  } else if (const auto* switched = std::get_if<capture::Switch>(&record); switched != nullptr && off_cpu_) {
    Account& owner = account(switched->task);
    write_wait(owner, switched->time_ns);
    if (switched->out && !switched->preempted) {
      owner.blocked_since_ns = switched->time_ns;
    } else {
      owner.blocking_stack = StackId::Empty;
      owner.blocking_end = StackEnd::Unknown;
    }
  } else if (const auto* exited = std::get_if<capture::Exit>(&record)) {
    account(exited->task).exited = true;
  } else if (const auto* forked = std::get_if<capture::Fork>(&record)) {
    if (const auto reused = accounts_.find(forked->task.tid);
        reused != accounts_.end() && reused->second.exited) {
      write_unsampled(reused->second);
      accounts_.erase(reused);
    }
  }
}

void TimeLedger::add_sample(const capture::Sample& sample, const Sample& row) {
  Account& owner = account(sample.task);
  if (sample.blocking) {
    owner.blocking_stack = row.stack;
    owner.blocking_end = row.end;
    return;
  }
  const auto clock = std::find(clock_events_.begin(), clock_events_.end(), row.event);
  if (clock != clock_events_.end())
    owner.sampled_ns[static_cast<size_t>(clock - clock_events_.begin())] += row.weight;
}

void TimeLedger::write_wait(Account& owner, uint64_t until_ns) {
  const auto since_ns = std::exchange(owner.blocked_since_ns, std::nullopt);
  if (!since_ns || until_ns <= *since_ns || owner.exited) return;
  book_.add({.time_ns = *since_ns,
             .weight = until_ns - *since_ns,
             .thread = book_.thread_id(owner.task),
             .stack = book_.with_marker(owner.blocking_stack, FrameKind::Waiting),
             .count = 0,
             .event = clock_events_.front(),
             .end = owner.blocking_end});
}

void TimeLedger::write_unsampled(Account& owner) {
  for (size_t clock = 0; owner.thread && clock < owner.sampled_ns.size(); ++clock) {
    uint64_t& sampled_ns = owner.sampled_ns[clock];
    if (owner.counted_ns > sampled_ns) {
      book_.add({.time_ns = owner.counted_at_ns,
                 .weight = owner.counted_ns - sampled_ns,
                 .thread = *owner.thread,
                 .stack = book_.with_marker(StackId::Empty, FrameKind::Unsampled),
                 .count = 0,
                 .event = clock_events_[clock]});
    }
    sampled_ns -= std::min(sampled_ns, owner.counted_ns);
  }
  owner.counted_ns = 0;
  owner.thread.reset();
}

void TimeLedger::settle(uint64_t time_ns) {
  // In a fixed order, so that one capture always gives the same profile.
  std::vector<int32_t> tids;
  for (const auto& entry : accounts_) tids.push_back(entry.first);
  std::sort(tids.begin(), tids.end());
  for (const int32_t tid : tids) {
    Account& owner = accounts_[tid];
    write_unsampled(owner);
    if (owner.blocked_since_ns) {
      write_wait(owner, time_ns);
      owner.blocked_since_ns = time_ns;
    }
    owner.blocking_stack = StackId::Empty;
    owner.blocking_end = StackEnd::Unknown;
    if (owner.exited) accounts_.erase(tid);
  }
}

}  // namespace scorch
