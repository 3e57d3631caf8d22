// The part of the ledger that reconciles each thread's readings with the total for all threads.

#include <algorithm>

#include "time_ledger.h"

namespace scorch {
namespace {

// The kernel brings a running thread's time up to date at each tick, of which there are at least 100 a
// second.
constexpr uint64_t kOldestReadingNs = 10'000'000;

uint64_t excess(uint64_t ns, uint64_t over_ns) { return ns - std::min(ns, over_ns); }

}  // namespace

void TimeLedger::on_reading(const capture::CpuTime& reading) {
  Account& owner = account(reading.task);
  count(owner, reading.time_ns, reading.used_ns);
  read_since_total_ns_ += reading.used_ns;
  Stretch& stretch = owner.stretch;
  const uint64_t interval_ns = excess(reading.time_ns, std::exchange(stretch.read_ns, reading.time_ns));
  stretch.pace = std::min(static_cast<double>(reading.used_ns) / static_cast<double>(interval_ns + 1), 1.0);
  stretch.sampled_since_read_ns = stretch.waited_since_read_ns = 0;
}

UnreadEnd TimeLedger::unread_end(const Stretch& stretch) const {
  const uint64_t exit_ns = stretch.exit_ns.value_or(0);
  const uint64_t awake_ns = excess(exit_ns, stretch.read_ns + stretch.waited_since_read_ns);
  const uint64_t unexplained_ns = excess(exit_ns, stretch.start_ns + stretch.counted_ns + stretch.waited_ns);
  return {
      .sampled_ns = std::max(stretch.sampled_since_read_ns, excess(stretch.sampled_ns, stretch.counted_ns)),
      .expected_ns =
          off_cpu_ ? awake_ns : static_cast<uint64_t>(stretch.pace * static_cast<double>(awake_ns)),
      .most_ns = std::min(awake_ns + kOldestReadingNs, unexplained_ns)};
}

// The wait is about to be the book's next row.
void TimeLedger::note_next_wait(Stretch& stretch, uint64_t until_ns, uint64_t weight_ns, WaitKind kind) {
  if (!total_ns_) return;
  stretch.waited_ns += weight_ns;
  stretch.waited_since_read_ns += std::min(weight_ns, excess(until_ns, stretch.read_ns));
  stretch.wait_rows.push_back(static_cast<uint32_t>(book_.rows().size()));
  if (kind != WaitKind::Preempted) stretch.blocked_rows.push_back(stretch.wait_rows.back());
}

// The kernel charges the work of a context switch to the thread, though it falls between the records that
// bound the wait. It must not count as both.
void TimeLedger::trim_waits(const Stretch& stretch, uint64_t end_ns) {
  uint64_t overlap_ns = excess(stretch.start_ns + stretch.counted_ns + stretch.waited_ns, end_ns);
  // A row may stand for many waits, each with a switch of its own.
  const auto switches_in = [&](uint32_t row) {
    return std::max<uint64_t>(book_.rows()[row].weight / book_.rows()[row].duration_ns, 1);
  };
  uint64_t switches_left = 0;
  for (const uint32_t row : stretch.wait_rows) switches_left += switches_in(row);
  for (const uint32_t row : stretch.wait_rows) {
    const uint64_t switches = switches_in(row);
    uint64_t& weight = book_.rows()[row].weight;
    const uint64_t cut_ns = std::min(overlap_ns / switches_left * switches, weight - 1);
    switches_left -= switches;
    weight -= cut_ns;
    overlap_ns -= cut_ns;
  }
}

// The kernel counts a thread's time on a CPU and waiting for one, so the rest is what it spent blocked. Each
// wait that polling saw is off by up to one interval, however long it is, so they share the difference
// equally.
void TimeLedger::fit_polled_waits(const Account& owner, uint64_t end_ns, uint64_t polling_ns) {
  const Stretch& stretch = owner.stretch;
  if (owner.left_cpu) end_ns = owner.left_cpu->time_ns;
  const uint64_t known_ns = stretch.start_ns + stretch.counted_ns + stretch.waited_ns;
  uint64_t lacking_ns = excess(end_ns, known_ns), extra_ns = excess(known_ns, end_ns);
  size_t rows_left = stretch.blocked_rows.size();
  for (const uint32_t row : stretch.blocked_rows) {
    uint64_t& weight = book_.rows()[row].weight;
    const uint64_t added_ns = std::min(lacking_ns / rows_left, polling_ns);
    const uint64_t cut_ns = std::min({extra_ns / rows_left, polling_ns, weight - 1});
    weight = weight + added_ns - cut_ns;
    lacking_ns -= added_ns;
    extra_ns -= cut_ns;
    --rows_left;
  }
  // For the rest it was stopped, to be sampled.
  if (lacking_ns <= polling_ns || stretch.counted_ns == 0) return;
  book_.rows().push_back({.time_ns = stretch.start_ns,
                          .weight = lacking_ns,
                          .thread = owner.exited_as ? *owner.exited_as : book_.thread_id(owner.task),
                          .stack = book_.waiting(StackId::Empty, WaitKind::Preempted),
                          .count = 0,
                          .event = clock_events_.front(),
                          .duration_ns = polling_ns});
}

// Every live thread has just been read, so what the readings lack of the total was used by those that exited.
void TimeLedger::on_total(const capture::CpuTotal& total) {
  const std::vector<Account*> all = accounts_in_order();
  std::vector<Account*> exited;
  std::vector<UnreadEnd> ends;
  for (Account* owner : all) {
    const uint64_t end_ns = owner->stretch.exit_ns.value_or(total.time_ns);
    if (total.polling_ns != 0) {
      fit_polled_waits(*owner, end_ns, total.polling_ns);
    } else {
      trim_waits(owner->stretch, end_ns);
    }
    if (!owner->stretch.exit_ns || total.used_ns == 0) continue;
    exited.push_back(owner);
    ends.push_back(unread_end(owner->stretch));
  }
  const uint64_t unread_ns = excess(total.used_ns, std::exchange(read_since_total_ns_, 0));
  const std::vector<uint64_t> shares = share_among_exits(ends, unread_ns, total.includes_teardown);
  for (size_t index = 0; index < exited.size(); ++index)
    count(*exited[index], exited[index]->stretch.exit_ns.value_or(0), shares[index]);
  for (Account* owner : all) owner->stretch = {.start_ns = total.time_ns, .read_ns = total.time_ns};
  total_ns_ = total.time_ns;
}

}  // namespace scorch
