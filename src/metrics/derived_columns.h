#pragma once

#include "scorch/counters/counter_set.h"
#include "scorch/metrics/stat_table.h"

namespace scorch::metrics {

// Adds to each row that has no remark yet what follows from the other counts: CPUs utilized, GHz, shares and
// rates. There is a counter for each row.
void add_derived_columns(std::vector<StatRow>& rows, const std::vector<counters::Counter>& counters,
                         double elapsed_seconds);

}  // namespace scorch::metrics
