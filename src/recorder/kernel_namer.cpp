#include "kernel_namer.h"

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/text.h"

namespace scorch::recorder {

// Each one's name and address, without the count of its users, which changes all the time.
std::string KernelNamer::loaded_modules() const {
  const std::string listing = read_file(proc_ + "/modules").value_or("");
  std::string modules;
  for (const std::string_view line : split(listing, '\n'))
    modules.append(line.substr(0, line.find(' ')))
        .append(line.substr(std::min(line.find(" 0x"), line.size())));
  return modules;
}

bool KernelNamer::are_symbols_stale() const {
  const auto is_outside_kernel_proper = [this](uint64_t address) {
    const auto symbol = symbols_->find(address);
    return !symbol || !symbol->module.empty();
  };
  return !symbols_->empty() && std::any_of(pending_.begin(), pending_.end(), is_outside_kernel_proper) &&
         loaded_modules() != modules_;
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
      modules_ = loaded_modules();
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
