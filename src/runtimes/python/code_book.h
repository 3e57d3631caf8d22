#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "line_table.h"
#include "scorch/runtimes/python/walk_state.h"

namespace scorch::runtimes::python {

struct Code {
  std::string name;  // UTF-8; qualified from 3.11
  std::string file;
  uint32_t first_line = 0;
  LineTable lines;
  uint64_t used_ns = 0;
  std::optional<uint32_t> function;  // for the book's user to fill
};

struct PythonFrame {
  Code* code = nullptr;
  uint32_t line = 0;
  uint64_t call = 0;  // an address in the stack frame of the native call that runs it; 0 before 3.11
};

struct PythonStack {
  uint32_t minor_version = 0;
  bool whole = false;
  bool lacks_definition = false;  // an earlier output was lost
  uint64_t first_local = 0;
  std::vector<PythonFrame> frames;  // innermost first
};

// Decodes the outputs of walks, and keeps the code that they define.
class CodeBook {
 public:
  // There are no frames unless all are known. The result holds until the next call.
  const PythonStack& decode(Bytes output, uint64_t time_ns);

 private:
  bool read_entries(Bytes output, uint64_t time_ns);
  void forget_unused(uint64_t time_ns);

  absl::node_hash_map<uint64_t, Code> codes_;
  uint64_t forgot_ns_ = 0;
  PythonStack stack_;
};

// The UTF-8 of a str's characters, each `width` bytes wide.
std::string utf8_of(Bytes characters, unsigned width);

}  // namespace scorch::runtimes::python
