#include "row_options.h"

#include <algorithm>

#include "scorch/base/error.h"

namespace scorch::cli {

Option GroupingOption::option() {
  return {"--by",
          &name_,
          "WHAT",
          "What a row is (default: function)",
          {kGroupingNames.begin(), kGroupingNames.end()}};
}

Grouping GroupingOption::value() const {
  return static_cast<Grouping>(std::find(kGroupingNames.begin(), kGroupingNames.end(), name_) -
                               kGroupingNames.begin());
}

void RowOptions::declare(Options& options, const char* min_percent_help) {
  options.push_back(
      {"-n,--limit", &limit_, "ROWS",
       "Show at most this many rows; 0 is all (default: 30 in a table on a terminal, else all)"});
  options.push_back({"--min-percent,--percent-limit", &min_percent_, "PERCENT", min_percent_help});
}

size_t RowOptions::limit(const Screen& screen) const {
  constexpr uint64_t kTerminalRows = 30;
  const uint64_t rows = limit_.value_or(screen.is_terminal() ? kTerminalRows : 0);
  return rows == 0 ? SIZE_MAX : rows;
}

double RowOptions::min_share(double default_percent) const {
  if (min_percent_ > 100) throw UsageError("--min-percent takes a number from 0 to 100");
  return min_percent_.value_or(default_percent) / 100;
}

}  // namespace scorch::cli
