#pragma once

#include "client.h"

namespace scorch::store {

struct Column {
  std::string_view name;
  std::string_view type;
};

// Every table is split by `day`, and a row goes once that is older than the time to live. Rows with equal
// keys become one row when the server merges them, in its own time.
struct TableLayout {
  std::string_view name;
  std::span<const Column> columns;
  std::string_view key;
  std::string_view winner;  // of rows with equal keys, the one that is highest in this column stays
  int rows_in_granule;      // the least that the server reads at once

  std::string name_in(const Address& address) const;
  // With commas between, from the column at `first` on.
  std::string column_names(size_t first = 0) const;
};

extern const TableLayout kSamples, kStacks, kFrames;

inline constexpr uint32_t kSecondsPerDay = 86'400;

// Days count from 1970, in UTC.
inline uint16_t day_of(uint64_t unix_s) { return static_cast<uint16_t>(unix_s / kSecondsPerDay); }
// Stacks and frames are stored once a week, under its last day, so that they outlive its samples.
inline uint16_t last_day_of_week(uint16_t day) { return static_cast<uint16_t>(day / 7 * 7 + 6); }

// Returns the time to live in days. Throws NoSuchTable if scorch has never written there, and Error if the
// schema is of another version.
uint32_t check_schema(Connection& server, const Address& address);
void create_schema(Connection& server, const Address& address);
// Drops the days before `first_kept` from those tables that have no time to live of their own.
void drop_old_days(Connection& server, const Address& address, uint16_t first_kept);

}  // namespace scorch::store
