#pragma once

#include <span>

#include "scorch/analysis/hot_table.h"
#include "text_table.h"

namespace scorch {

// Self and total of each row, as weights and as shares of `whole`.
TextTable hot_rows_table(const Profile& profile, const Event& event, uint64_t whole, Grouping by,
                         std::span<const HotRow> rows);

// The first `limit` rows that have weight of their own.
TextTable hottest_table(const Profile& profile, EventId event, uint64_t whole, Grouping by, size_t limit);

// Also says if the function is inlined, since its host then seems to have no time of its own.
std::string module_cell(const HotRow& row);

}  // namespace scorch
