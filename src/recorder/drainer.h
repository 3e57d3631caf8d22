#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "sampler.h"
#include "scorch/base/unique_fd.h"
#include "source_merger.h"

namespace scorch::recorder {

// The thread that empties the sources into a sink, in time order. It works on a timer, because a wake-up
// from the kernel costs the program an interrupt. A source asks for one only when it is filling up.
class Drainer {
 public:
  // Borrows the sources and the sink, and starts at once.
  Drainer(const std::vector<RecordSource*>& sources, capture::RecordSink& sink, Urgency urgency);
  ~Drainer();

  // Drains, then runs `job` with the thread held off. Rethrows what the sink threw on the thread.
  void drain_then(const std::function<void(uint64_t horizon_ns)>& job);
  // Any thread may call these. A source that is not watched no longer wakes the drainer by itself.
  void set_watching(int wake_fd, bool watching);
  void wake();

 private:
  void run();

  capture::RecordSink& sink_;
  const Urgency urgency_;
  UniqueFd stop_event_;
  UniqueFd poll_;

  std::mutex mutex_;  // guards the next two, the sources and the sink
  SourceMerger merger_;
  std::exception_ptr failure_;

  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace scorch::recorder
