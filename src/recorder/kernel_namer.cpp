#include "kernel_namer.h"

namespace scorch::recorder {

void KernelNamer::load() {
  if (!symbols_) symbols_ = capture::KernelSymbols::of_this_kernel();
}

void KernelNamer::write_pending(capture::RecordSink& sink) {
  for (const uint64_t address : pending_) {
    // A caller is looked up one byte before its return address.
    for (const uint64_t wanted : {address, address - 1}) {
      const auto symbol = symbols_->find(wanted);
      if (symbol && written_.insert(symbol->start).second) sink.write(*symbol);
    }
  }
  pending_.clear();
}

void KernelNamer::forget_written() {
  recent_.fill(0);
  written_.clear();
}

}  // namespace scorch::recorder
