#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "scorch/base/bytes.h"

namespace scorch::unwind {

struct JitFunction {
  struct Line {
    uint64_t offset = 0;  // from `start`
    uint32_t number = 0;
    const std::string* file = nullptr;
  };
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t since_ns = 0;  // in a perf map, which has no times, the bytes up to the first of its line
  std::string name;
  std::vector<Line> lines;  // by offset

  const Line* line_at(uint64_t address) const;
};

// The functions that a runtime has announced, through a perf map or a jitdump file.
class JitMap {
 public:
  // Each takes the whole file, and reads what has been appended since the last call. What cannot be read is
  // skipped; a jitdump with a wrong header throws Error.
  void read_perf_map(std::string_view text);
  void read_jitdump(Bytes file);

  // The function last put at the address by that time. It lives as long as the map.
  const JitFunction* find(uint64_t address, uint64_t time_ns) const;
  uint64_t latest_ns() const { return latest_ns_; }

 private:
  void add(JitFunction function);
  void read_jitdump_record(uint32_t type, uint64_t time_ns, Bytes body);

  std::deque<JitFunction> functions_;
  // Positions in functions_ by size class and start, which bounds the search for those over an address.
  std::map<unsigned, std::multimap<uint64_t, size_t>> by_size_;
  std::map<uint64_t, size_t> by_code_index_;
  std::deque<std::string> files_;
  std::vector<JitFunction::Line> pending_lines_;
  uint64_t pending_address_ = 0;
  size_t consumed_ = 0;
  uint64_t latest_ns_ = 0;
};

}  // namespace scorch::unwind
