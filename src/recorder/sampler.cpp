#include "sampler.h"

#include <sched.h>
#include <sys/syscall.h>

namespace scorch::recorder {
namespace {

// The first version of struct sched_attr, which glibc declares only from 2.41.
struct SchedulingRequest {
  uint32_t size = sizeof(SchedulingRequest);
  uint32_t policy = SCHED_OTHER;
  uint64_t flags = 1;  // SCHED_FLAG_RESET_ON_FORK
  int32_t nice = 0;
  uint32_t priority = 0;
  uint64_t slice_ns = 100'000;  // from Linux 6.12 a shorter slice preempts a longer one, without privilege
  uint64_t deadline_ns = 0;
  uint64_t period_ns = 0;
};

}  // namespace

void request_prompt_wakeups() {
  if (::sched_getscheduler(0) != SCHED_OTHER) return;
  for (const int nice : {PRIO_MIN, ::getpriority(PRIO_PROCESS, 0)}) {
    const SchedulingRequest request{.nice = nice};
    if (::syscall(SYS_sched_setattr, 0, &request, 0) == 0) return;
  }
}

}  // namespace scorch::recorder
