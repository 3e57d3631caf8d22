#include "kernel_namer.h"

namespace scorch::recorder {

void KernelNamer::write_pending(capture::RecordSink& sink, Wait wait) {
  if (pending_.empty()) return;
  if (!symbols_) {
    if (!reading_.valid()) reading_ = std::async(std::launch::async, capture::KernelSymbols::of_this_kernel);
    if (wait == Wait::No && reading_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) return;
    symbols_ = reading_.get();
  }
  symbols_->write_covering(std::exchange(pending_, {}), written_, sink);
}

void KernelNamer::forget_written() {
  recent_.fill(0);
  written_.clear();
}

}  // namespace scorch::recorder
