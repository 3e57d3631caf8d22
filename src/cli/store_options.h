#pragma once

#include "command.h"
#include "scorch/store/address.h"

namespace scorch::cli {

// --where, --since and --until, which choose slices from a store.
class StoreQueryFlags {
 public:
  void declare(Options& options);

  // These throw UsageError.
  store::Query query() const;
  // The flags would do nothing unless an input is a store, and one query given twice is a mistake.
  void check_inputs(const std::vector<std::string>& inputs) const;

 private:
  std::vector<std::string> where_;
  std::optional<std::string> since_, until_;
};

}  // namespace scorch::cli
