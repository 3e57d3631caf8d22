#pragma once

#include "rings/sampling_plan.h"

namespace scorch::test {

// The layout of a default recording's records.
inline perf_event_attr sampled_event() {
  perf_event_attr attr = recorder::dummy_event();
  attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                      PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = recorder::kUserRegisters;
  return attr;
}

}  // namespace scorch::test
