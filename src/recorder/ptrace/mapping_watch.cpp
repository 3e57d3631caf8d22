#include "mapping_watch.h"

#include "proc.h"
#include "scorch/base/clock.h"
#include "scorch/base/files.h"
#include "scorch/base/format.h"
#include "scorch/base/proc_status.h"
#include "scorch/base/text.h"

namespace scorch::recorder {

MappingWatch::MappingWatch(int32_t pid)
    : io_(formatted("/proc/{}/io", pid)), stat_(formatted("/proc/{}/stat", pid)) {}

bool MappingWatch::covers(uint64_t address) const {
  auto after = code_.upper_bound(address);
  return after != code_.begin() && address - (--after)->first < std::get<0>(after->second);
}

// One library can take the very place of another. Loading it always takes a read and a page fault, though.
// A sample may come in the midst of that, so each read is good for two looks.
bool MappingWatch::may_have_loaded_library() {
  const auto reads = parse_integer<uint64_t>(status_field(io_.read(), "syscr"));
  if (!reads || std::exchange(reads_, *reads) != *reads) looks_owed_ = 2;
  if (looks_owed_ == 0) return false;
  const uint64_t faults = parse_task_stat(stat_.read()).value_or(TaskStat{}).own.page_faults;
  if (std::exchange(faults_, faults) == faults) return false;
  --looks_owed_;
  return true;
}

void MappingWatch::refresh(capture::Task task, uint64_t virtual_bytes, uint64_t pc,
                           capture::RecordSink& sink) {
  constexpr uint64_t kFreshNs = 250'000'000;
  const uint64_t now = now_ns();
  if (!may_have_loaded_library() && virtual_bytes_ == virtual_bytes && (pc == 0 || covers(pc)) &&
      now - read_ns_ < kFreshNs)
    return;
  virtual_bytes_ = virtual_bytes;
  read_ns_ = now;
  const std::string maps = read_file(formatted("/proc/{}/maps", task.tid)).value_or("");
  const auto before = std::exchange(code_, {});
  for (capture::Mapping& mapping : parse_code_mappings(maps)) {
    const auto& entry = code_[mapping.start] = {mapping.length, mapping.file_offset, mapping.stamp.inode};
    if (const auto old = before.find(mapping.start); old != before.end() && old->second == entry) continue;
    mapping.time_ns = now;
    mapping.pid = task.pid;
    sink.write(mapping);
  }
}

}  // namespace scorch::recorder
