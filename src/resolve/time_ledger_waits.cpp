// The part of the ledger for waits that the sampler timed itself, and for who ended them.

#include <algorithm>

#include "time_ledger.h"

namespace scorch {

void TimeLedger::on_wait(const capture::Wait& wait) {
  Account& owner = account(wait.task);
  const uint64_t woken_ns = wait.time_ns - std::min(wait.runnable_ns, wait.time_ns);
  const StackId stack = std::exchange(owner.blocking_stack, StackId::Empty);
  const StackEnd end = std::exchange(owner.blocking_end, StackEnd::Unknown);
  const WaitKind announced = std::exchange(owner.blocked_for, WaitKind::Other);
  owner.left_cpu.reset();
  has_timed_waits_ = true;

  const auto write = [&](uint64_t until_ns, uint64_t length_ns, uint64_t weight_ns, WaitKind kind) {
    // What came before this profile began belongs to the previous one.
    const uint64_t duration_ns = std::min(length_ns, until_ns - std::min(start_ns_, until_ns));
    if (weight_ns == 0 || duration_ns == 0) return;
    const uint64_t row_weight_ns = std::max(weight_ns, length_ns) - (length_ns - duration_ns);
    note_next_wait(owner.stretch, until_ns, row_weight_ns, kind);
    book_.rows().push_back({.time_ns = until_ns - duration_ns,
                            .weight = row_weight_ns,
                            .thread = owner.exited_as ? *owner.exited_as : book_.thread_id(wait.task),
                            .stack = book_.waiting(stack, kind),
                            .count = 0,
                            .event = clock_events_.front(),
                            .end = end,
                            .duration_ns = duration_ns});
  };
  write(woken_ns, wait.blocked_ns, wait.blocked_weight_ns,
        wait.kind != WaitKind::Other ? wait.kind : announced);
  write(wait.time_ns, wait.runnable_ns, wait.runnable_weight_ns, WaitKind::Preempted);
}

void TimeLedger::on_wakeup(const capture::Wakeup& wakeup) {
  Account& waker = account(wakeup.waker);
  waker.blocking_end = StackEnd::Unknown;
  const StackId stack = std::exchange(waker.blocking_stack, StackId::Empty);
  if (wakeup.time_ns > start_ns_)
    book_.wakeups().push_back(
        {wakeup.time_ns, book_.thread_id(wakeup.woken), book_.thread_id(wakeup.waker), stack});
}

void TimeLedger::on_unsampled(const capture::Unsampled& missed) {
  for (const EventId event : clock_events_) {
    book_.rows().push_back({.time_ns = missed.time_ns,
                            .weight = std::max<uint64_t>(missed.missed_ns, 1),
                            .thread = book_.thread_id(missed.task),
                            .stack = book_.unsampled(),
                            .count = 0,
                            .event = event});
  }
}

}  // namespace scorch
