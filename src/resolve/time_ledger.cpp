#include "time_ledger.h"

#include <algorithm>

#include "scorch/capture/clocks.h"

namespace scorch {

TimeLedger::Account& TimeLedger::account(capture::Task task) {
  const auto [entry, is_new] = accounts_.try_emplace(task.tid);
  Account& found = entry->second;
  if (is_new) found.stretch.start_ns = found.stretch.read_ns = total_ns_.value_or(0);
  found.task = task;
  found.clocks.resize(clock_events_.size());
  return found;
}

void TimeLedger::apply(const capture::Record& record) {
  if (const auto* session = std::get_if<capture::Session>(&record)) {
    // Other tools record neither CPU time nor waits.
    if (!session->imported) {
      for (const uint8_t event : capture::accounted_clocks(session->events))
        clock_events_.push_back(static_cast<EventId>(event));
    }
    off_cpu_ = session->off_cpu;
    start_ns_ = session->start_ns;
  }
  if (clock_events_.empty()) return;
  if (const auto* counted = std::get_if<capture::CpuTime>(&record)) {
    on_reading(*counted);
  } else if (const auto* total = std::get_if<capture::CpuTotal>(&record)) {
    on_total(*total);
  } else if (const auto* change = std::get_if<capture::Switch>(&record)) {
    if (off_cpu_) on_switch(*change);
  } else if (const auto* blocked = std::get_if<capture::Blocked>(&record)) {
    account(blocked->task).blocked_for = blocked->kind;
  } else if (const auto* wait = std::get_if<capture::Wait>(&record)) {
    on_wait(*wait);
  } else if (const auto* wakeup = std::get_if<capture::Wakeup>(&record)) {
    on_wakeup(*wakeup);
  } else if (const auto* missed = std::get_if<capture::Unsampled>(&record)) {
    on_unsampled(*missed);
  } else if (const auto* exited = std::get_if<capture::Exit>(&record)) {
    on_exit(*exited);
  } else if (const auto* comm = std::get_if<capture::Comm>(&record)) {
    if (!comm->exec) return;
    // A thread that execs takes over the id of the main thread, which has exited for it.
    Account& owner = account(comm->task);
    owner.exited_as.reset();
    owner.stretch.exit_ns.reset();
  } else if (const auto* forked = std::get_if<capture::Fork>(&record)) {
    on_fork(*forked);
  } else if (std::holds_alternative<capture::Lost>(record)) {
    lost_records_ = true;
  }
}

void TimeLedger::on_exit(const capture::Exit& exit) {
  Account& owner = account(exit.task);
  owner.left_cpu.reset();
  if (owner.counted_ns != 0 || off_cpu_ || total_ns_) {
    owner.exited_as = book_.thread_id(exit.task);
    owner.stretch.exit_ns = exit.time_ns;
  } else {
    accounts_.erase(exit.task.tid);
  }
}

void TimeLedger::on_fork(const capture::Fork& fork) {
  const auto reused = accounts_.find(fork.task.tid);
  if (reused != accounts_.end() && reused->second.exited_as) {
    if (total_ns_) {
      replaced_.push_back(std::move(reused->second));
    } else {
      balance(reused->second);
    }
    accounts_.erase(reused);
  }
  // Until it is read, a new thread is taken to be busy.
  if (total_ns_) account(fork.task).stretch = {.start_ns = fork.time_ns, .read_ns = fork.time_ns, .pace = 1};
}

void TimeLedger::add_sample(const capture::Sample& sample, const Sample& row) {
  const auto event = std::find(clock_events_.begin(), clock_events_.end(), row.event);
  if (event == clock_events_.end()) return;
  Account& owner = account(sample.task);
  if (sample.blocking) {
    owner.blocking_stack = row.stack;
    owner.blocking_end = row.end;
    return;
  }
  Clock& clock = owner.clocks[static_cast<size_t>(event - clock_events_.begin())];
  clock.sampled_ns += row.weight;
  if (event == clock_events_.begin()) {
    owner.stretch.sampled_ns += row.weight;
    owner.stretch.sampled_since_read_ns += row.weight;
  }
  clock.rows.push_back(static_cast<uint32_t>(book_.rows().size() - 1));
}

// A later sample can still cover part of what is missing now, so nothing is written until the end.
void TimeLedger::count(Account& owner, uint64_t time_ns, uint64_t used_ns) {
  owner.counted_ns += used_ns;
  owner.stretch.counted_ns += used_ns;
  for (Clock& clock : owner.clocks) {
    clock.sampled_when_counted_ns = clock.sampled_ns;
    const uint64_t missing_ns = owner.counted_ns - std::min(clock.sampled_ns, owner.counted_ns);
    auto& shortfalls = clock.shortfalls;
    const auto total_at = [&](size_t size) { return size == 0 ? 0 : shortfalls[size - 1].total_ns; };
    while (!shortfalls.empty() && total_at(shortfalls.size() - 1) >= missing_ns) shortfalls.pop_back();
    if (total_at(shortfalls.size()) < missing_ns) {
      shortfalls.push_back(
          {time_ns, missing_ns, owner.exited_as ? *owner.exited_as : book_.thread_id(owner.task)});
    } else if (!shortfalls.empty()) {
      shortfalls.back().total_ns = missing_ns;
    }
  }
}

void TimeLedger::on_switch(const capture::Switch& change) {
  Account& owner = account(change.task);
  if (owner.exited_as) return;
  if (change.out) {
    // If it was out already, its return was lost, and with it the length of that wait.
    owner.left_cpu = change;
    return;
  }
  write_wait(owner, change.time_ns);
  owner.left_cpu.reset();
}

void TimeLedger::write_wait(Account& owner, uint64_t until_ns) {
  const StackId stack = std::exchange(owner.blocking_stack, StackId::Empty);
  const StackEnd end = std::exchange(owner.blocking_end, StackEnd::Unknown);
  const WaitKind blocked_for = std::exchange(owner.blocked_for, WaitKind::Other);
  if (!owner.left_cpu || until_ns <= owner.left_cpu->time_ns) return;
  const uint64_t since_ns = std::exchange(owner.left_cpu->time_ns, until_ns);
  const WaitKind kind = owner.left_cpu->preempted ? WaitKind::Preempted : blocked_for;
  note_next_wait(owner.stretch, until_ns, until_ns - since_ns, kind);
  book_.rows().push_back({.time_ns = since_ns,
                          .weight = until_ns - since_ns,
                          .thread = book_.thread_id(owner.task),
                          .stack = book_.waiting(stack, kind),
                          .count = 0,
                          .event = clock_events_.front(),
                          .end = end,
                          .duration_ns = until_ns - since_ns});
}

void TimeLedger::balance(Account& owner) {
  for (size_t position = 0; position < owner.clocks.size(); ++position) {
    const Clock clock = std::exchange(owner.clocks[position], {});
    uint64_t written_ns = 0;
    for (const Shortfall& shortfall : clock.shortfalls) {
      book_.rows().push_back({.time_ns = shortfall.time_ns,
                              .weight = shortfall.total_ns - written_ns,
                              .thread = shortfall.thread,
                              .stack = book_.unsampled(),
                              .count = 0,
                              .event = clock_events_[position]});
      written_ns = shortfall.total_ns;
    }
    // Lost records can make the count too low.
    if (owner.counted_ns != 0 && !lost_records_) scale_down(clock, owner.counted_ns);
  }
  owner.counted_ns = 0;
}

// When the kernel switches between related threads it hands the running timer over, so a thread can be
// sampled for time that another used. That one has the time as a shortfall, and it must not count twice.
void TimeLedger::scale_down(const Clock& clock, uint64_t counted_ns) {
  constexpr double kHarmless = 0.97;
  const double factor = static_cast<double>(counted_ns) /
                        static_cast<double>(std::max<uint64_t>(clock.sampled_when_counted_ns, 1));
  // Beside waits that the sampler timed, running time must add up to the thread's life.
  if (factor >= (has_timed_waits_ ? 1 : kHarmless)) return;
  for (const uint32_t row : clock.rows) {
    uint64_t& weight = book_.rows()[row].weight;
    weight = std::max<uint64_t>(static_cast<uint64_t>(static_cast<double>(weight) * factor), 1);
  }
}

// In a fixed order, so that one capture always gives the same profile.
std::vector<TimeLedger::Account*> TimeLedger::accounts_in_order() {
  std::vector<Account*> all;
  for (auto& [tid, owner] : accounts_) all.push_back(&owner);
  std::ranges::sort(all, {}, [](const Account* owner) { return owner->task.tid; });
  for (Account& owner : replaced_) all.push_back(&owner);
  return all;
}

void TimeLedger::settle(uint64_t time_ns) {
  for (Account* owner : accounts_in_order()) {
    balance(*owner);
    write_wait(*owner, time_ns);
    owner->stretch = {.start_ns = time_ns, .read_ns = time_ns};
  }
  absl::erase_if(accounts_, [](const auto& entry) { return !entry.second.left_cpu; });
  replaced_.clear();
  lost_records_ = false;
  start_ns_ = time_ns;
}

}  // namespace scorch
