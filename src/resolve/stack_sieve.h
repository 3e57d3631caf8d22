#pragma once

#include <array>
#include <vector>

#include "scorch/unwind/address_space.h"

namespace scorch {

// Unwinding reads only return addresses and saved stack pointers. Blanking the other words of a stack copy
// makes a capture several times smaller, and keeps most of the program's data out of it.
class StackSieve {
 public:
  // Not 0, which as a return address would mean the end of a stack.
  static constexpr uint64_t kBlank = 1;

  // Keeps the words that may point into code, or further up the stack as far as `top`, and all words from
  // `keep_from` up. The result lasts until the next call.
  Bytes sift(unwind::StackView copy, const unwind::AddressSpace& space, uint64_t top, uint64_t keep_from);

  struct Range {
    uint64_t start = 0;
    uint64_t size = 0;
  };
  // The program, its libraries, and two more for run-time code.
  using Ranges = std::array<Range, 4>;

 private:
  void cover_code(const unwind::AddressSpace& space);

  Ranges ranges_{};
  uint64_t space_version_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace scorch
