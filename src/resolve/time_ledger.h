#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "exit_shares.h"
#include "scorch/capture/records.h"
#include "scorch/profile/profile.h"

namespace scorch {

// Makes each thread's weight agree with the kernel's account of it: adds the CPU time that no sample covers,
// and the time spent off the CPU. The records hold only facts, and every estimate of time is made here.
class TimeLedger {
 public:
  // The profile being built. Its ids last until settle() returns.
  class Book {
   public:
    virtual ~Book() = default;
    virtual ThreadId thread_id(capture::Task task) = 0;
    virtual StackId unsampled() = 0;
    virtual StackId waiting(StackId stack, WaitKind kind) = 0;
    // Their times are on the recording's clock.
    virtual std::vector<Sample>& rows() = 0;
    virtual std::vector<Wakeup>& wakeups() = 0;
  };

  explicit TimeLedger(Book& book) : book_(book) {}

  // Takes every record but samples, before the process table does.
  void apply(const capture::Record& record);
  // `row` is the sample as resolved: the book's last row, unless it is a blocking sample, which has none.
  void add_sample(const capture::Sample& sample, const Sample& row);
  // Writes what is owed up to this time, which ends a profile.
  void settle(uint64_t time_ns);

 private:
  // By this time, at least this much of the thread's CPU time had gone unsampled for good.
  struct Shortfall {
    uint64_t time_ns;
    uint64_t total_ns;
    ThreadId thread;
  };
  struct Clock {
    uint64_t sampled_ns = 0;
    uint64_t sampled_when_counted_ns = 0;
    std::vector<Shortfall> shortfalls;  // rising
    std::vector<uint32_t> rows;
  };
  // What is known of a thread's time since the last CpuTotal, or since it started.
  struct Stretch {
    uint64_t start_ns = 0;
    uint64_t counted_ns = 0;
    uint64_t sampled_ns = 0;
    uint64_t waited_ns = 0;
    std::vector<uint32_t> wait_rows;
    std::vector<uint32_t> blocked_rows;  // those of them that were not waits for a CPU
    uint64_t read_ns = 0;                // the time of its last CpuTime, or else the start
    double pace = 0;                     // the share of a CPU that it had used up to then
    uint64_t sampled_since_read_ns = 0;
    uint64_t waited_since_read_ns = 0;
    std::optional<uint64_t> exit_ns;
  };
  struct Account {
    capture::Task task;
    uint64_t counted_ns = 0;
    std::vector<Clock> clocks;  // by position in clock_events_
    std::optional<capture::Switch> left_cpu;
    WaitKind blocked_for = WaitKind::Other;
    StackId blocking_stack{};
    StackEnd blocking_end = StackEnd::Unknown;
    std::optional<ThreadId> exited_as;  // the process table soon forgets its name
    Stretch stretch;
  };

  Account& account(capture::Task task);
  void on_reading(const capture::CpuTime& reading);
  void on_exit(const capture::Exit& exit);
  void on_fork(const capture::Fork& fork);
  void on_total(const capture::CpuTotal& total);
  std::vector<Account*> accounts_in_order();
  UnreadEnd unread_end(const Stretch& stretch) const;
  void note_next_wait(Stretch& stretch, uint64_t until_ns, uint64_t weight_ns, WaitKind kind);
  void trim_waits(const Stretch& stretch, uint64_t end_ns);
  void fit_polled_waits(const Account& owner, uint64_t end_ns, uint64_t polling_ns);
  void count(Account& owner, uint64_t time_ns, uint64_t used_ns);
  void on_switch(const capture::Switch& change);
  void write_wait(Account& owner, uint64_t until_ns);
  void on_wait(const capture::Wait& wait);
  void on_wakeup(const capture::Wakeup& wakeup);
  void on_unsampled(const capture::Unsampled& missed);
  void balance(Account& owner);
  void scale_down(const Clock& clock, uint64_t counted_ns);

  Book& book_;
  std::vector<EventId> clock_events_;
  uint64_t start_ns_ = 0;  // of the profile being built
  bool off_cpu_ = false;
  bool has_timed_waits_ = false;
  bool lost_records_ = false;
  absl::flat_hash_map<int32_t, Account> accounts_;
  std::optional<uint64_t> total_ns_;  // the time of the last CpuTotal, in a recording that has them
  uint64_t read_since_total_ns_ = 0;  // the sum of the CpuTime records since then
  std::vector<Account> replaced_;     // of exited threads whose ids are in use again
};

}  // namespace scorch
