#pragma once

#include <vector>

#include "rings/sampling_plan.h"

namespace scorch::recorder {

// Keeps samples out of step with a program that works to a timer. An inherited event's period cannot be
// varied, so the kernel samples about 8% faster than asked, by an irrational ratio that soon visits every
// phase of any round period. The surplus is dropped at random moments, which restores the rate.
class ClockDither {
 public:
  // Speeds up the plan's steady events, unless that would pass `max_rate_hz`.
  ClockDither(SamplingPlan& plan, uint64_t max_rate_hz);

  // A pure function, so any thread can tell which samples will be dropped.
  bool keeps(uint8_t event, uint64_t time_ns) const;
  // The weight of a kept sample, which stands for the dropped ones too.
  uint64_t weight(uint8_t event, uint64_t period) const;

 private:
  struct Pace {
    uint64_t asked_ns = 0;
    uint64_t kernel_ns = 0;  // 0 if the event is left alone
    bool is_clock = false;
  };

  std::vector<Pace> paces_;  // by event
};

}  // namespace scorch::recorder
