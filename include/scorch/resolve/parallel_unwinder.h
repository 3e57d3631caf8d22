#pragma once

#include <memory>

#include "scorch/resolve/resolver.h"

namespace scorch {

// Stands before a resolver, and walks samples' copies of the stack on every core. Records keep their order. A
// walk that goes wrong is left for the resolver, which says why, so the profile is the same as without it.
class ParallelUnwinder final : public capture::RecordSink {
 public:
  // `next` is borrowed, and is called on any thread, one at a time. Copies that lie in `lasting` are read in
  // place.
  ParallelUnwinder(capture::RecordSink& next, const ResolveOptions& options, Bytes lasting);
  ~ParallelUnwinder() override;

  void write(const capture::Record& record) override;
  // Passes on the records that are still held.
  void finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch
