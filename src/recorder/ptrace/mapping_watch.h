#pragma once

#include <map>

#include "task_file.h"

namespace scorch::recorder {

// Nothing tells a tracer of a new mapping, so this reads a process's list again at any sign of one.
class MappingWatch {
 public:
  explicit MappingWatch(int32_t pid);

  // Writes the mappings that are new. The thread is stopped at `pc`, and the process has that virtual size.
  void refresh(capture::Task task, uint64_t virtual_bytes, uint64_t pc, capture::RecordSink& sink);

 private:
  bool covers(uint64_t address) const;
  bool may_have_loaded_library();

  TaskFile io_;
  TaskFile stat_;
  uint64_t reads_ = 0;
  int looks_owed_ = 0;
  uint64_t faults_ = 0;
  uint64_t virtual_bytes_ = 0;
  uint64_t read_ns_ = 0;
  std::map<uint64_t, std::tuple<uint64_t, uint64_t, uint64_t>> code_;  // start to length, offset and inode
};

}  // namespace scorch::recorder
