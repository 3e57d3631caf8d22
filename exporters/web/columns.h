#pragma once

#include <string>
#include <utility>

#include "scorch/base/bytes.h"

// The writing side of columns.js.
namespace scorch::exporters {

// Numbers, as pairs of a value and how often it repeats.
class RunColumn {
 public:
  void add(uint64_t value) {
    if (value != value_) end_run();
    value_ = value;
    ++run_;
  }
  const std::string& finish() {
    end_run();
    return bytes_;
  }

 private:
  void end_run() {
    if (run_ == 0) return;
    append_varint(bytes_, value_);
    append_varint(bytes_, std::exchange(run_, 0));
  }

  std::string bytes_;
  uint64_t value_ = 0;
  uint64_t run_ = 0;
};

// Numbers given out in order of first use, of which a new one costs a zero byte.
class FirstUseColumn {
 public:
  void add(uint64_t number) {
    append_varint(bytes, number == seen_ ? 0 : number + 1);
    seen_ += number == seen_ ? 1 : 0;
  }
  std::string bytes;

 private:
  uint64_t seen_ = 0;
};

}  // namespace scorch::exporters
