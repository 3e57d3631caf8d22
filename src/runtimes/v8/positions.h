#pragma once

#include <vector>

#include "scorch/base/bytes.h"

namespace scorch::runtimes::v8 {

struct SourcePosition {
  int32_t character = -1;  // in the script; -1 if not known
  int32_t inlining = -1;   // -1 in the function itself

  static SourcePosition unpack(uint64_t bits);
};

// From an offset in bytecode or machine code to the source. Both decoders take untrusted bytes.
class PositionTable {
 public:
  PositionTable() = default;
  explicit PositionTable(Bytes encoded);

  bool empty() const { return rows_.empty(); }
  SourcePosition at(int32_t offset) const;

 private:
  struct Row {
    int32_t offset;
    SourcePosition position;
  };
  std::vector<Row> rows_;
};

// From an offset in baseline code to the bytecode that it was made from.
class BaselineTable {
 public:
  BaselineTable() = default;
  BaselineTable(Bytes encoded, Bytes bytecode, std::span<const uint8_t> bytecode_sizes);

  // -1 if not known.
  int32_t bytecode_at(uint32_t offset) const;

 private:
  struct Row {
    uint32_t end;
    int32_t bytecode;
  };
  std::vector<Row> rows_;
};

}  // namespace scorch::runtimes::v8
