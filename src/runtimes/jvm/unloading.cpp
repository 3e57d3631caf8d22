#include "unloading.h"

#include <utility>

#include "scorch/base/clock.h"

namespace scorch::runtimes::jvm {

// The VM's counters are in the format of its hsperfdata file, which jstat reads. 0 if it is not among them.
uint64_t UnloadingWatch::find_counter() const {
  constexpr uint64_t kBytesUsed = 8, kFirstEntry = 24, kEntryName = 4, kEntryData = 16;
  const uint64_t start = memory_.get(layout_.counters_at);
  if (start == 0) return 0;
  const std::string counters = memory_.bytes(start, memory_.get<uint32_t>(start + kBytesUsed));
  for (uint64_t at = field_of<uint32_t>(counters, kFirstEntry); at < counters.size();) {
    ByteCursor name{as_bytes(counters), at + field_of<uint32_t>(counters, at + kEntryName)};
    if (name.c_string() == "java.cls.unloadedClasses")
      return start + at + field_of<uint32_t>(counters, at + kEntryData);
    const auto length = field_of<uint32_t>(counters, at);
    if (length == 0) break;
    at += length;
  }
  return 0;
}

uint64_t UnloadingWatch::read_count() {
  if (counter_at_ == 0) counter_at_ = find_counter();
  if (counter_at_ != 0) return memory_.get(counter_at_);
  // With -XX:-UsePerfData, any collection may have unloaded classes.
  const uint64_t heap = memory_.get(layout_.heap_at);
  return heap == 0 ? 0 : memory_.get<uint32_t>(heap + layout_.heap_collections);
}

uint64_t UnloadingWatch::quiet_since(uint64_t time_ns) {
  if (time_ns < read_ns_) return changed_ns_;
  const uint64_t before_ns = now_ns();
  if (const uint64_t count = read_count(); std::exchange(count_, count) != count) changed_ns_ = now_ns();
  read_ns_ = before_ns;
  return changed_ns_;
}

}  // namespace scorch::runtimes::jvm
