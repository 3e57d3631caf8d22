#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>

#include "scorch/capture/records.h"
#include "scorch/profile/profile.h"

namespace scorch {

// Accounts for the time that no sample covers: CPU time that the kernel counted, and time spent blocked.
class TimeLedger {
 public:
  // The profile being built. Its ids last until settle() returns.
  class Book {
   public:
    virtual ~Book() = default;
    virtual ThreadId thread_id(capture::Task task) = 0;
    // The stack with an Unsampled or Waiting frame on top.
    virtual StackId with_marker(StackId stack, FrameKind kind) = 0;
    // Its time is on the recording's clock.
    virtual void add(const Sample& sample) = 0;
  };

  explicit TimeLedger(Book& book) : book_(book) {}

  // Takes every record but samples, before the process table does.
  void apply(const capture::Record& record);
  // `row` is the sample as resolved. A blocking sample's is not in the book.
  void add_sample(const capture::Sample& sample, const Sample& row);
  // Writes what is owed up to this time, which ends a profile.
  void settle(uint64_t time_ns);

 private:
  struct Account {
    capture::Task task;
    std::optional<ThreadId> thread;
    uint64_t counted_ns = 0;
    uint64_t counted_at_ns = 0;
    std::vector<uint64_t> sampled_ns;  // by position in clock_events_
    std::optional<uint64_t> blocked_since_ns;
    StackId blocking_stack{};
    StackEnd blocking_end = StackEnd::Unknown;
    bool exited = false;
  };

  Account& account(capture::Task task);
  void write_wait(Account& account, uint64_t until_ns);
  void write_unsampled(Account& account);

  Book& book_;
  std::vector<EventId> clock_events_;
  bool off_cpu_ = false;
  absl::flat_hash_map<int32_t, Account> accounts_;
};

}  // namespace scorch
