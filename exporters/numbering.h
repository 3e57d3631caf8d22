#pragma once

#include <vector>

#include "scorch/profile/profile.h"

namespace scorch::exporters {

// Numbers a table's rows from 0 as they are first used, so that an output holds nothing that was filtered
// out.
template <class Id>
class Numbering {
 public:
  explicit Numbering(size_t table_size) : numbers_(table_size, kUnused) {}

  uint32_t operator()(Id id) {
    uint32_t& number = numbers_[index_of(id)];
    if (number == kUnused) {
      number = static_cast<uint32_t>(used_.size());
      used_.push_back(id);
    }
    return number;
  }
  // By number.
  const std::vector<Id>& used() const { return used_; }

 private:
  static constexpr uint32_t kUnused = UINT32_MAX;

  std::vector<uint32_t> numbers_;
  std::vector<Id> used_;
};

}  // namespace scorch::exporters
