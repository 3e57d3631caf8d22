#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "scorch/capture/records.h"
#include "scorch/profile/profile.h"

namespace scorch {

// Makes each thread's weight agree with the kernel's account of it: adds the CPU time that no sample covers,
// and the time spent off the CPU.
class TimeLedger {
 public:
  enum class Marker : uint8_t { Unsampled, Waiting, Preempted };

  // The profile being built. Its ids last until settle() returns.
  class Book {
   public:
    virtual ~Book() = default;
    virtual ThreadId thread_id(capture::Task task) = 0;
    virtual StackId with_marker(StackId stack, Marker marker) = 0;
    // Their times are on the recording's clock.
    virtual std::vector<Sample>& rows() = 0;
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
  struct Account {
    capture::Task task;
    uint64_t counted_ns = 0;
    std::vector<Clock> clocks;  // by position in clock_events_
    std::optional<capture::Switch> left_cpu;
    StackId blocking_stack{};
    StackEnd blocking_end = StackEnd::Unknown;
    std::optional<ThreadId> exited_as;  // the process table soon forgets its name
  };

  Account& account(capture::Task task);
  void count(const capture::CpuTime& counted);
  void on_switch(const capture::Switch& change);
  void write_wait(Account& owner, uint64_t until_ns);
  void balance(Account& owner);
  void scale_down(const Clock& clock, uint64_t counted_ns);

  Book& book_;
  std::vector<EventId> clock_events_;
  bool off_cpu_ = false;
  bool lost_records_ = false;
  absl::flat_hash_map<int32_t, Account> accounts_;
};

}  // namespace scorch
