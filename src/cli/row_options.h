#pragma once

#include "command.h"
#include "scorch/analysis/hot_table.h"
#include "scorch/views/screen.h"

namespace scorch::cli {

class GroupingOption {
 public:
  Option option();
  Grouping value() const;

 private:
  std::string name_ = "function";
};

// How much of a table to show.
class RowOptions {
 public:
  void declare(Options& options, const char* min_percent_help);

  // A terminal gets a screenful unless told otherwise; a pipe gets everything.
  size_t limit(const Screen& screen) const;
  double min_share(double default_percent = 0) const;

 private:
  std::optional<uint64_t> limit_;
  std::optional<double> min_percent_;
};

}  // namespace scorch::cli
