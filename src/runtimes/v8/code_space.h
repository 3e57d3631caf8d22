#pragma once

#include "optimised_code.h"

namespace scorch::runtimes::v8 {

// The machine code that V8 made for one function or regular expression.
struct Code {
  enum class Kind { Other, RegExp, Baseline, Optimised };

  Kind kind = Kind::Other;
  uint64_t start = 0, end = 0;
  uint64_t framed_from = 0;  // before this, its frame may not have been made

  Tagged bytecode = 0;  // baseline
  BaselineTable bytecode_offsets;

  OptimisedCode optimised;

  Tagged header = 0;
  std::array<uint64_t, 3> identity{};
  uint64_t round = 0;
};

// Finds the code at an address, from the header that comes before it.
class CodeSpace {
 public:
  CodeSpace(Heap& heap, Functions& functions) : heap_(heap), functions_(functions) {}

  // Null if there is none. It holds until the next call.
  const Code* find(uint64_t pc);

 private:
  std::array<uint64_t, 3> identity_of(Tagged header);
  Tagged code_object_of(Tagged header);
  std::optional<Code> search_back_from(uint64_t pc);
  std::optional<Code> read_code(Tagged header);

  Heap& heap_;
  Functions& functions_;
  std::map<uint64_t, Code> by_end_;
  absl::flat_hash_map<uint64_t, uint64_t> not_code_until_;  // rounds, by page
  Tagged header_map_ = 0;
};

}  // namespace scorch::runtimes::v8
