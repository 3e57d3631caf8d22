#pragma once

#include <unordered_map>

#include "blocked_reader.h"

namespace scorch::recorder {

// Turns a thread's switches into waits with stacks, at a cost that does not grow with their number. A blocked
// thread's stack does not change, so each poll reads those of the waits that are open. Every wait that is
// longer than the polls' interval is caught. A shorter one is caught with a chance in proportion to its
// length, and then weighs a whole interval, so that totals are unbiased.
class WaitSampler final : public capture::RecordSink {
 public:
  // Both are borrowed, and the requests may be null.
  WaitSampler(capture::StackRequests* requests, capture::RecordSink& next) : reader_(requests), next_(next) {}

  void write(const capture::Record& record) override;
  // Every switch up to `time_ns` must have been written. `interval_ns` is the time since the last poll, or 0
  // if the switches are themselves samples.
  void poll(uint64_t time_ns, uint64_t interval_ns);
  // Writes the time that is owed to waits that no poll caught.
  void settle(uint64_t time_ns);

 private:
  struct OpenWait {
    capture::Switch left;
    std::optional<WaitKind> kind;  // set once its stack has been read
    capture::StackRequests::Request request;
    uint64_t read_ns = 0;      // when the last try ended
    uint64_t interval_ns = 0;  // before the poll that caught it
    uint64_t reading_ns = 0;   // from the start of that poll
    bool is_announced = false;
  };
  struct Account {
    capture::Task task;
    int64_t owed_ns = 0;  // waited, less the weight written
    uint64_t missed = 0;  // waits that no poll caught
    uint64_t missed_ns = 0;
    uint64_t brief_delays_ns = 0;
    std::vector<capture::Wait> delays;  // for a CPU; they take the stack of the thread's next sample
  };

  void read(OpenWait& wait, uint64_t time_ns);
  void announce(OpenWait& wait, uint64_t time_ns);
  void end_wait(const OpenWait& wait, uint64_t time_ns);
  void add_delay(Account& account, uint64_t time_ns, uint64_t duration_ns);
  void place_delays(const capture::Sample& sample);
  void write_delays(Account& account, const capture::Sample& place);
  void settle(Account& account, uint64_t time_ns);

  BlockedReader reader_;
  capture::RecordSink& next_;
  uint64_t interval_ns_ = 0;
  uint64_t next_review_ns_ = 0;
  std::unordered_map<int32_t, OpenWait> open_;
  std::unordered_map<int32_t, Account> accounts_;
  bool noted_refusal_ = false;
};

}  // namespace scorch::recorder
