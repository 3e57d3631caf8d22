#include "wait_poller.h"

#include <sys/prctl.h>

#include <random>

#include "scorch/base/clock.h"
#include "scorch/base/signal_free_thread.h"

namespace scorch::recorder {

WaitPoller::WaitPoller(Drainer& drainer, WaitSampler& waits)
    : drainer_(drainer), waits_(waits), thread_(signal_free_thread([this] { run(); })) {}

WaitPoller::~WaitPoller() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  thread_.join();
}

void WaitPoller::run() try {
  constexpr uint64_t kLeastRestNs = 1'000'000;
  constexpr uint64_t kRestPerPoll = 19;  // reading stacks takes at most a twentieth of a CPU
  request_prompt_wakeups();
  ::prctl(PR_SET_TIMERSLACK, 1);  // or we would wake with the program's timers, just as its waits end
  std::minstd_rand random{std::random_device{}()};
  uint64_t polled_ns = now_ns();
  uint64_t usual_cost_ns = 0;
  for (std::unique_lock lock(mutex_); !stopping_;) {
    // Uneven, so that no loop in the program keeps in step.
    const uint64_t rest_ns = std::max(kLeastRestNs, kRestPerPoll * usual_cost_ns);
    stop_.wait_for(lock, std::chrono::nanoseconds(rest_ns * 3 / 4 + random() % (rest_ns / 2)));
    drainer_.drain_then([&](uint64_t time_ns) {
      const uint64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
      waits_.poll(time_ns, time_ns - std::exchange(polled_ns, time_ns));
      usual_cost_ns = (15 * usual_cost_ns + now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) / 16;
    });
  }
} catch (...) {
  return;  // the sink has failed, which the recorder will hear from the drainer
}

}  // namespace scorch::recorder
