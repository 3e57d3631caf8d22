#include "kernel_namer.h"

#include <algorithm>

namespace scorch::recorder {

bool KernelNamer::are_symbols_stale() const {
  const auto is_outside_kernel_proper = [this](uint64_t address) {
    const auto symbol = symbols_->find(address);
    return !symbol || !symbol->module.empty();
  };
  return !symbols_->empty() && std::any_of(pending_.begin(), pending_.end(), is_outside_kernel_proper) &&
         capture::loaded_modules(proc_ + "/modules") != modules_;
}

void KernelNamer::write_pending(capture::RecordSink& sink, Wait wait) {
  if (pending_.empty()) return;
  if (!finder_ && !symbols_ && !reading_.valid() && proc_ == "/proc") finder_ = bpf::SymbolFinder::load();
  if (finder_) {
    const auto find = [this](uint64_t address) { return finder_->find(address); };
    return capture::write_covering(std::exchange(pending_, {}), find, written_, sink);
  }
  if (symbols_ && are_symbols_stale()) {
    symbols_.reset();
    forget_written();
  }
  if (!symbols_) {
    if (!reading_.valid()) {
      modules_ = capture::loaded_modules(proc_ + "/modules");
      reading_ = std::async(std::launch::async, capture::KernelSymbols::of_file, proc_ + "/kallsyms");
    }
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
