#pragma once

#include <memory>

#include "scorch/capture/stack_requests.h"
#include "scorch/resolve/resolver.h"

namespace scorch {

// Stands between a live sampler and its sink, and turns each sample's copy of the stack into a walked chain.
// That keeps the program's data out of the capture, and lets runtimes be read while their processes live.
// A copy is passed on only where a later resolve could do better: when it ends for want of a file or its
// tables, or when `options` ask for libunwind.
class LiveUnwinder final : public capture::RecordSink {
 public:
  // `next` and `requests` are borrowed.
  LiveUnwinder(capture::RecordSink& next, const ResolveOptions& options, capture::StackRequests& requests);
  ~LiveUnwinder() override;

  void write(const capture::Record& record) override;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch
