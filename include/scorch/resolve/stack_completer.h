#pragma once

#include <memory>

#include "scorch/capture/pinned_files.h"
#include "scorch/capture/records.h"

namespace scorch {

// Stands between a live sampler and its sink. It trims each stack copy to the words that unwinding can need,
// and where a copy stops short of the root, reads the outer frames from the running process into
// Sample::user_chain.
class StackCompleter final : public capture::RecordSink {
 public:
  // Both are borrowed.
  StackCompleter(capture::RecordSink& next, const capture::PinnedFiles* pinned);
  ~StackCompleter() override;

  void write(const capture::Record& record) override;

  // True while stacks are being cut: each sample should then be written the moment it is taken.
  bool wants_prompt_samples() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace scorch
