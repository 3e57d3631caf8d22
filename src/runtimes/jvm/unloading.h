#pragma once

#include "layout.h"

namespace scorch::runtimes::jvm {

// The times at which a thing that was read late is known to have been at its address.
struct Tenure {
  uint64_t since_ns = 0;  // before this, something else may have been there
  uint64_t checked_ns = 0;

  // While nothing can be read because the process has ended, what was there a moment ago is believed.
  bool is_recent(uint64_t time_ns) const { return time_ns < checked_ns + kRecentNs; }

  static constexpr uint64_t kRecentNs = 500'000'000;
};

// Watches for the unloading of classes, which frees their methods' addresses for others.
class UnloadingWatch {
 public:
  UnloadingWatch(const TargetReader& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  // No class was unloaded between the time given back and `time_ns`, which is in the past.
  uint64_t quiet_since(uint64_t time_ns);
  // When it last looked.
  uint64_t read_ns() const { return read_ns_; }

 private:
  uint64_t find_counter() const;
  uint64_t read_count();

  const TargetReader& memory_;
  const Layout& layout_;
  uint64_t counter_at_ = 0;
  uint64_t count_ = 0, read_ns_ = 0, changed_ns_ = 0;
};

}  // namespace scorch::runtimes::jvm
