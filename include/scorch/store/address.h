#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scorch/base/label.h"

// How a store, and a part of what it holds, are named. Whatever parses here throws UsageError.
namespace scorch::store {

// The label under which a rotated file holds its own name. It is never pushed.
inline constexpr std::string_view kSliceLabel = "scorch-slice";

// Slices that start in [since, until), and have for each key one of the values given.
struct Query {
  std::vector<Label> where;
  std::optional<uint64_t> since_unix_s, until_unix_s;
  bool operator==(const Query&) const = default;
};

// clickhouse://HOST:PORT/DATABASE?KEY=VALUE&since=TIME
struct Address {
  bool tls = false;
  std::string server;  // the host and the port
  std::string database;
  Query query;

  // Without the query.
  std::string text() const;
  bool operator==(const Address&) const = default;
};

bool is_url(std::string_view text);
// The URL's own terms take the place of those in `defaults`. No message repeats a password.
Address parse_url(std::string_view url, const Query& defaults = {});
// For a URL that is written to, which has no query.
Address parse_destination(std::string_view url);

// Each is KEY=VALUE. `option` is for the message.
std::vector<Label> parse_labels(std::string_view option, const std::vector<std::string>& texts);
// The same for labels to store, where a key has one value.
std::vector<Label> parse_new_labels(const std::vector<std::string>& texts);

// A date and time, local unless it has a zone, or an age such as 90s or 1h30m. Gives Unix seconds.
uint64_t parse_time(std::string_view text);
// As parse_time takes it.
std::string time_text(uint64_t unix_s);

}  // namespace scorch::store
