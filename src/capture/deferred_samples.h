#pragma once

#include <map>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::capture {

// Samples whose user frames the kernel sends later, as their thread returns to user mode. A cookie names
// that return, and all the samples taken before it share the frames.
class DeferredSamples {
 public:
  void hold(const Sample& sample, uint64_t cookie) {
    waiting_[sample.task.tid].push_back(
        {sample, cookie, {sample.kernel_chain.begin(), sample.kernel_chain.end()}});
  }

  // Writes all of a thread's samples. Those with another cookie have lost their user frames.
  void complete(int32_t tid, uint64_t cookie, std::span<const uint64_t> user_chain, RecordSink& sink) {
    const auto thread = waiting_.extract(tid);
    if (!thread) return;
    for (Held& held : thread.mapped()) {
      held.sample.kernel_chain = held.kernel_chain;
      held.sample.user_chain = held.cookie == cookie ? user_chain : std::span<const uint64_t>{};
      sink.write(held.sample);
    }
  }

  void abandon(int32_t tid, RecordSink& sink) { complete(tid, 0, {}, sink); }
  void abandon_all(RecordSink& sink) {
    while (!waiting_.empty()) abandon(waiting_.begin()->first, sink);
  }

 private:
  struct Held {
    Sample sample;
    uint64_t cookie;
    std::vector<uint64_t> kernel_chain;
  };

  std::map<int32_t, std::vector<Held>> waiting_;  // by thread
};

}  // namespace scorch::capture
