#include "schema.h"

#include "scorch/base/text.h"

namespace scorch::store {
namespace {

constexpr uint32_t kSchemaVersion = 1;
constexpr uint32_t kDefaultDaysToLive = 30;
constexpr int kFirstReleaseWithTtl = 20;

constexpr Column kSampleColumns[] = {
    {"day", "Date"},
    {"time", "DateTime"},
    {"seconds", "Float64"},
    {"slice", "UInt64"},
    {"precedence", "UInt64"},
    {"labels", "Array(String)"},
    {"series", "UInt64"},
    {"event", "String"},
    {"event_rank", "UInt8"},
    {"event_kind", "UInt8"},
    {"unit", "UInt8"},
    {"decimals", "UInt8"},
    {"frequency", "UInt64"},
    {"process", "String"},
    {"thread", "String"},
    {"stacks", "Array(UInt64)"},
    {"weights", "Array(UInt64)"},
    {"counts", "Array(UInt64)"},
};
constexpr Column kStackColumns[] = {
    {"day", "Date"}, {"hash", "UInt64"}, {"ending", "UInt8"}, {"frames", "Array(UInt64)"}};
constexpr Column kFrameColumns[] = {
    {"day", "Date"},        {"hash", "UInt64"}, {"function", "String"},   {"module", "String"},
    {"build_id", "String"}, {"file", "String"}, {"defined_in", "String"}, {"line", "UInt32"},
    {"kind", "UInt8"},      {"wait", "UInt8"},  {"inlined", "UInt8"},     {"unnamed", "UInt8"},
    {"runtime", "UInt8"},
};

std::string schema_view(const Address& address) { return formatted("`{}`.scorch_schema", address.database); }

}  // namespace

const TableLayout kSamples{"scorch_samples", kSampleColumns,
                           "(toStartOfHour(time), labels, series, time, slice)", "precedence", 256};
const TableLayout kStacks{"scorch_stacks", kStackColumns, "hash", "", 256};
const TableLayout kFrames{"scorch_frames", kFrameColumns, "hash", "", 256};

std::string TableLayout::name_in(const Address& address) const {
  return formatted("`{}`.{}", address.database, name);
}

std::string TableLayout::column_names(size_t first) const {
  std::string names;
  for (const Column& column : columns.subspan(first))
    names.append(names.empty() ? "" : ", ").append(column.name);
  return names;
}

uint32_t check_schema(Connection& server, const Address& address) {
  const std::string answer = server.query(
      formatted("SELECT version, days_to_live FROM {} FORMAT TabSeparated", schema_view(address)));
  const auto fields = split(trim(answer), '\t');
  const auto version = fields.size() == 2 ? parse_integer<uint32_t>(fields[0]) : std::nullopt;
  const auto days = fields.size() == 2 ? parse_integer<uint32_t>(fields[1]) : std::nullopt;
  if (!version || !days)
    fail(
        "what answers there is not ClickHouse with scorch's tables\ngive the server's HTTP port, usually "
        "8123");
  if (*version != kSchemaVersion)
    fail(
        "its tables have schema version {}, and this scorch knows version {}\nuse a newer scorch, or another "
        "database",
        *version, kSchemaVersion);
  return *days;
}

void create_schema(Connection& server, const Address& address) {
  const std::string release = server.query("SELECT version() FORMAT TabSeparated");
  const bool has_ttl = parse_integer<int>(release.substr(0, release.find('.'))) >= kFirstReleaseWithTtl;
  // A user who was given one database may not even ask to make it.
  if (server
          .query(formatted("SELECT name FROM system.databases WHERE name = {} FORMAT TabSeparated",
                           sql_string(address.database)))
          .empty())
    server.query(formatted("CREATE DATABASE IF NOT EXISTS `{}`", address.database));
  for (const TableLayout* table : {&kFrames, &kStacks, &kSamples}) {
    std::string columns;
    for (const Column& column : table->columns)
      columns += formatted("{}{} {}", columns.empty() ? "" : ", ", column.name, column.type);
    server.query(formatted(
        "CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = ReplacingMergeTree({}) PARTITION BY day ORDER BY {}{} "
        "SETTINGS index_granularity = {}{}",
        table->name_in(address), columns, table->winner, table->key,
        has_ttl ? formatted(" TTL day + INTERVAL {} DAY", kDefaultDaysToLive + 1) : "",
        table->rows_in_granule, has_ttl ? ", ttl_only_drop_parts = 1" : ""));
  }
  // Last, so that whoever sees it finds the tables.
  server.query(formatted("CREATE VIEW IF NOT EXISTS {} AS SELECT {} AS version, {} AS days_to_live",
                         schema_view(address), kSchemaVersion, kDefaultDaysToLive));
}

void drop_old_days(Connection& server, const Address& address, uint16_t first_kept) {
  const std::string unlimited = server.query(
      formatted("SELECT name FROM system.tables WHERE database = {} AND engine LIKE '%MergeTree' "
                "AND create_table_query NOT LIKE '% TTL %' FORMAT TabSeparated",
                sql_string(address.database)));
  for (const TableLayout* table : {&kSamples, &kStacks, &kFrames}) {
    if (("\n" + unlimited).find(formatted("\n{}\n", table->name)) == std::string::npos) continue;
    const std::string days =
        server.query(formatted("SELECT DISTINCT day FROM {} WHERE day < toDate({}) FORMAT TabSeparated",
                               table->name_in(address), first_kept));
    for (const std::string_view day : split(days, '\n')) {
      if (!day.empty())
        server.query(formatted("ALTER TABLE {} DROP PARTITION {}", table->name_in(address), sql_string(day)));
    }
  }
}

}  // namespace scorch::store
