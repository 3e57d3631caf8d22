#pragma once

#include <string_view>
#include <vector>

#include "scorch/base/bytes.h"

// The mid-tier compiler inlines functions but records no source positions. What it does record, for each call
// and each check that may fail, is the frames that the interpreter would need to take over. These decode that
// from untrusted bytes, and throw Error.
namespace scorch::runtimes::v8::maglev {

struct Format {
  uint32_t safepoint_count_offset = 0;
  std::string_view operand_counts;  // a digit for each opcode of a translation
};

struct Point {
  uint32_t offset = 0;  // in the code: a return address, or the end of a branch
  uint32_t exit = 0;    // its index in the deoptimisation data
};

// In order. `check_exits` has the offset in the code of each of the first exits, to which failed checks
// branch.
std::vector<Point> find_points(const Format& format, Bytes code, Bytes safepoints,
                               const std::vector<uint32_t>& check_exits);

struct InterpreterFrame {
  int32_t bytecode_offset = 0;
  uint32_t literal = 0;  // the function, among the code's literals
};

// Outermost first.
std::vector<InterpreterFrame> frames_of_translation(const Format& format, Bytes translations, uint32_t start);

}  // namespace scorch::runtimes::v8::maglev
