#include "name_prefetcher.h"

namespace scorch {

void NamePrefetcher::add(unwind::Module& module) {
  if (!is_enabled_ || !seen_.insert(&module).second) return;
  {
    const std::lock_guard lock{mutex_};
    waiting_.push_back(&module);
    if (std::exchange(working_, true)) return;
  }
  worker_ = std::async(std::launch::async | std::launch::deferred, [this] {
    while (unwind::Module* next = take_next()) next->prepare_names();
  });
}

unwind::Module* NamePrefetcher::take_next() {
  const std::lock_guard lock{mutex_};
  working_ = !waiting_.empty();
  if (!working_) return nullptr;
  unwind::Module* next = waiting_.front();
  waiting_.pop_front();
  return next;
}

void NamePrefetcher::stop() {
  {
    const std::lock_guard lock{mutex_};
    waiting_.clear();
  }
  seen_.clear();
  if (worker_.valid()) worker_.wait();
}

}  // namespace scorch
