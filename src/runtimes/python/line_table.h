#pragma once

#include <cstdint>
#include <vector>

#include "scorch/base/bytes.h"

namespace scorch::runtimes::python {

// A code object's lines, decoded once from its untrusted table.
class LineTable {
 public:
  LineTable() = default;
  // The table may stop early; what lies beyond it then has no line.
  LineTable(uint32_t minor_version, int32_t first_line, Bytes table);

  // The line of an instruction, by its offset as the walk gives it. 0 if it has none.
  uint32_t line_at(int32_t offset) const;

 private:
  void add(uint64_t bytes, int64_t line);
  void read_lnotab(Bytes table);
  void read_linetable(Bytes table);
  void read_locations(Bytes table);

  struct Run {
    uint64_t end;  // in bytes of bytecode
    uint32_t line;
  };
  std::vector<Run> runs_;
  int32_t first_line_ = 0;
  uint32_t offset_unit_ = 1;
};

}  // namespace scorch::runtimes::python
