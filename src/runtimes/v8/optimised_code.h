#pragma once

#include "functions.h"

namespace scorch::runtimes::v8 {

// The functions in one piece of optimised code, all read at once, so that they outlast the process.
class OptimisedCode {
 public:
  OptimisedCode() = default;
  // `object` is the Code whose instructions are in [start, end).
  OptimisedCode(Heap& heap, Functions& functions, Tagged object, uint64_t start, uint64_t end);

  bool is_named() const { return function_ != nullptr; }
  // Innermost first; none if they are not known.
  void list_positions(uint32_t offset, std::vector<Position>& positions) const;

 private:
  void read_inlinings(Heap& heap, Functions& functions, Tagged data);
  void read_exits(Heap& heap, Functions& functions, Tagged object, uint64_t start, uint64_t end);

  FunctionPtr function_;

  PositionTable positions_;
  struct Inlining {
    FunctionPtr function;
    SourcePosition call;
  };
  std::vector<Inlining> inlinings_;

  // For code without positions.
  std::vector<maglev::Point> points_;
  std::vector<std::vector<Position>> exits_;
};

}  // namespace scorch::runtimes::v8
