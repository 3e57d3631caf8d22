#pragma once

#include <condition_variable>

#include "drainer.h"
#include "wait_sampler.h"

namespace scorch::recorder {

// The thread that drains the switches and then polls the open waits, about once a millisecond.
class WaitPoller {
 public:
  // Borrows both, and starts at once.
  WaitPoller(Drainer& drainer, WaitSampler& waits);
  ~WaitPoller();

 private:
  void run();

  Drainer& drainer_;
  WaitSampler& waits_;
  std::mutex mutex_;  // guards stopping_
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace scorch::recorder
