#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>
#include <future>
#include <mutex>

#include "scorch/unwind/module.h"

namespace scorch {

// Reads the symbols and debug info of sampled modules on another thread, while stacks are still being walked.
class NamePrefetcher {
 public:
  explicit NamePrefetcher(bool is_enabled) : is_enabled_(is_enabled) {}
  ~NamePrefetcher() { stop(); }

  // The module must outlive this object.
  void add(unwind::Module& module);
  // Leaves the modules not yet begun to whoever names them, and waits for the one in hand.
  void stop();

 private:
  unwind::Module* take_next();

  const bool is_enabled_;
  absl::flat_hash_set<const unwind::Module*> seen_;
  std::mutex mutex_;
  std::deque<unwind::Module*> waiting_;
  bool working_ = false;
  std::future<void> worker_;
};

}  // namespace scorch
