// What a query means, and what to say when it matches nothing.

#include <map>
#include <utility>

#include "reader.h"
#include "schema.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/base/text.h"

namespace scorch::store {

std::string condition_for(const Query& query) {
  std::map<std::string, std::string> choices;
  for (const auto& [key, value] : query.where) {
    std::string& any = choices[key];
    any += formatted("{}has(labels, {})", any.empty() ? "" : " OR ", sql_string(key + '=' + value));
  }
  // Each day is named too, so that the server passes over the others' files.
  const uint64_t since_s = query.since_unix_s.value_or(0);
  std::string condition = formatted("day >= toDate({}) AND time >= toDateTime({})", day_of(since_s), since_s);
  if (const auto until_s = query.until_unix_s)
    condition += formatted(" AND day <= toDate({}) AND time < toDateTime({})", day_of(*until_s), *until_s);
  for (const auto& [key, any] : choices) condition += formatted(" AND ({})", any);
  return condition;
}

std::string describe(const Query& query) {
  std::string text;
  for (const auto& [key, value] : query.where) text += formatted(" {}={}", key, value);
  if (query.since_unix_s) text += " since " + time_text(*query.since_unix_s);
  if (query.until_unix_s) text += " until " + time_text(*query.until_unix_s);
  return text.empty() ? text : text.substr(1);
}

void fail_with_listing(Connection& server, const Address& address) {
  constexpr size_t kMostKeys = 30, kMostValues = 12;
  const std::string table = kSamples.name_in(address);
  const auto times_of = [&](const Query& query) -> std::optional<std::pair<uint32_t, uint32_t>> {
    const std::string answer = server.query(
        formatted("SELECT toUInt32(min(time)), toUInt32(max(time)) FROM {} WHERE {} FORMAT RowBinary", table,
                  condition_for(query)));
    if (answer.empty()) return std::nullopt;
    ByteCursor in(as_bytes(answer));
    const auto first_s = in.read<uint32_t>(), last_s = in.read<uint32_t>();
    return last_s != 0 ? std::optional(std::pair(first_s, last_s)) : std::nullopt;
  };
  const auto of_labels = times_of({.where = address.query.where});
  const auto times = of_labels ? of_labels : times_of({});
  if (!times) fail("it holds no samples\nsend some with: scorch push --to {}", address.text());
  std::string text = formatted(
      "nothing matches {}\n{} from {} to {}", printable(describe(address.query)),
      of_labels && !address.query.where.empty() ? "slices with these labels start" : "its slices start",
      time_text(times->first), time_text(times->second));

  const std::string answer = server.query(formatted(
      "SELECT substring(label, 1, position(label, '=') - 1) AS key, toUInt64(count()), groupArray({})(label) "
      "FROM (SELECT label FROM {} ARRAY JOIN labels AS label GROUP BY label ORDER BY max(time) DESC, label) "
      "GROUP BY key ORDER BY key LIMIT {} FORMAT RowBinary",
      kMostValues, table, kMostKeys));
  for (ByteCursor in(as_bytes(answer)); !in.at_end();) {
    in.string();
    uint64_t left = in.read<uint64_t>();
    const char* before = "\n";
    for (uint64_t shown = in.varint(); shown > 0; --shown, --left)
      text.append(std::exchange(before, ", ")).append(printable(in.string()));
    if (left != 0) text += formatted(" and {} more", grouped_digits(left));
  }
  throw Error(text);
}

}  // namespace scorch::store
