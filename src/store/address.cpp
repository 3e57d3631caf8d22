#include "scorch/store/address.h"

#include <absl/time/time.h>

#include <algorithm>

#include "scorch/base/clock.h"
#include "scorch/base/error.h"
#include "scorch/base/text.h"

namespace scorch::store {
namespace {

constexpr std::string_view kPlainScheme = "clickhouse://", kTlsScheme = "clickhouses://";
constexpr std::string_view kUrlForm =
    "the form is clickhouse://HOST:HTTP_PORT/DATABASE, or clickhouses:// for TLS";

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::all_of(text.begin(), text.end(), [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.find(c) != std::string_view::npos;
  });
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '%' && at + 2 < text.size();
    const auto byte = is_escape ? parse_integer<uint8_t>(text.substr(at + 1, 2), 16) : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return decoded;
}

[[noreturn]] void refuse_credentials() {
  throw UsageError(
      "a store's URL may not hold a user or a password, since other users can see a command line\n"
      "set CLICKHOUSE_USER, and CLICKHOUSE_PASSWORD or CLICKHOUSE_PASSWORD_FILE; write a label's @ as %40");
}

Query parse_url_query(std::string_view text, Query query) {
  std::vector<Label> where;
  for (const std::string_view term : split(text, '&')) {
    if (term.empty()) continue;
    Label label = parse_labels("a URL's query", {std::string(term)}).front();
    label = {percent_decoded(label.key), percent_decoded(label.value)};
    if (label.key == "password") refuse_credentials();
    if (label.key == "since" || label.key == "until") {
      (label.key == "since" ? query.since_unix_s : query.until_unix_s) = parse_time(label.value);
    } else {
      std::erase_if(query.where, [&](const Label& other) { return other.key == label.key; });
      where.push_back(std::move(label));
    }
  }
  query.where.insert(query.where.end(), where.begin(), where.end());
  return query;
}

std::optional<uint64_t> parse_age_s(std::string_view text) {
  constexpr std::string_view kUnits = "smhdw";
  constexpr uint64_t kUnitSeconds[] = {1, 60, 3600, 86'400, 604'800};
  uint64_t seconds = 0;
  do {
    const size_t unit = text.find_first_of(kUnits);
    const auto count = parse_integer<uint32_t>(text.substr(0, unit));
    if (unit == std::string_view::npos || !count) return std::nullopt;
    seconds += *count * kUnitSeconds[kUnits.find(text[unit])];
    text.remove_prefix(unit + 1);
  } while (!text.empty());
  return seconds;
}

}  // namespace

std::string Address::text() const {
  return formatted("{}{}/{}", tls ? kTlsScheme : kPlainScheme, server, database);
}

bool is_url(std::string_view text) { return text.starts_with(kPlainScheme) || text.starts_with(kTlsScheme); }

Address parse_url(std::string_view url, const Query& defaults) {
  if (url.find('@') != std::string_view::npos) refuse_credentials();
  if (!is_url(url)) throw UsageError(formatted("that is not a store's URL\n{}", kUrlForm));
  Address address{.tls = url.starts_with(kTlsScheme)};
  url.remove_prefix((address.tls ? kTlsScheme : kPlainScheme).size());
  const size_t mark = std::min(url.find('?'), url.size());
  address.query = parse_url_query(url.substr(std::min(mark + 1, url.size())), defaults);
  std::string_view place = url.substr(0, mark);
  if (place.ends_with('/')) place.remove_suffix(1);
  const size_t slash = std::min(place.find('/'), place.size());
  address.server = place.substr(0, slash);
  address.database = place.substr(std::min(slash + 1, place.size()));

  if (address.server.find(':') == std::string::npos || address.server.ends_with(']'))
    address.server += address.tls ? ":8443" : ":8123";
  const size_t colon = address.server.rfind(':');
  if (colon == 0 || !has_only(address.server, ".-_:[]") ||
      parse_integer<uint16_t>(std::string_view(address.server).substr(colon + 1)).value_or(0) == 0)
    throw UsageError(formatted("a store's URL needs a host, and a port from 1 to 65535\n{}", kUrlForm));
  if (address.database.empty() || !has_only(address.database, "_-"))
    throw UsageError(
        formatted("a store's URL needs a database, named with letters, digits, _ and -\n{}", kUrlForm));
  const Query& query = address.query;
  if (query.since_unix_s && query.until_unix_s && *query.since_unix_s >= *query.until_unix_s)
    throw UsageError(
        "--since must come before --until\nfor the hour before the last one: --since 2h --until 1h");
  return address;
}

Address parse_destination(std::string_view url) {
  Address address = parse_url(url);
  if (address.query != Query{})
    throw UsageError("a URL's ? part chooses what to read\nto label what is pushed, give --label KEY=VALUE");
  return address;
}

std::vector<Label> parse_labels(std::string_view option, const std::vector<std::string>& texts) {
  std::vector<Label> labels;
  for (const std::string& text : texts) {
    const size_t sign = text.find('=');
    if (sign == 0 || sign == std::string::npos)
      throw UsageError(formatted("{} takes KEY=VALUE, not '{}'", option, printable(text)));
    labels.push_back({text.substr(0, sign), text.substr(sign + 1)});
  }
  return labels;
}

std::vector<Label> parse_new_labels(const std::vector<std::string>& texts) {
  constexpr size_t kMostLabels = 64, kLongestLabel = 1024;
  std::vector<Label> labels = parse_labels("--label", texts);
  if (labels.size() > kMostLabels)
    throw UsageError(formatted("--label may be given at most {} times", kMostLabels));
  for (const Label& label : labels) {
    if (label.key.size() + label.value.size() >= kLongestLabel)
      throw UsageError(formatted("a label may have at most {} bytes", kLongestLabel));
    if (label.key == kSliceLabel) throw UsageError(formatted("the label {} is scorch's own", kSliceLabel));
    if (std::count_if(labels.begin(), labels.end(),
                      [&](const Label& other) { return other.key == label.key; }) > 1)
      throw UsageError(formatted("--label gives {} twice, and a key has one value", printable(label.key)));
  }
  return labels;
}

uint64_t parse_time(std::string_view text) {
  // Read once, so that one age always gives one time: the end of one period is the start of the next.
  static const uint64_t now_s = now_ns(CLOCK_REALTIME) / kNsPerSecond;
  if (text == "now") return now_s + 1;
  if (const auto age_s = parse_age_s(text)) return now_s - std::min(*age_s, now_s);
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), 'T', ' ');
  for (const char* form : {"%E4Y-%m-%d %H:%M:%E*S%Ez", "%E4Y-%m-%d %H:%M:%E*S", "%E4Y-%m-%d %H:%M%Ez",
                           "%E4Y-%m-%d %H:%M", "%E4Y-%m-%d %H:%M:%E*S %Ez", "%E4Y-%m-%d"}) {
    if (absl::Time time; absl::ParseTime(form, spaced, absl::LocalTimeZone(), &time, nullptr))
      return static_cast<uint64_t>(std::clamp<int64_t>(absl::ToUnixSeconds(time), 0, UINT32_MAX));
  }
  throw UsageError(
      formatted("'{}' is not a time\ngive an age such as 30m, 1h or 2d, or a date such as '2026-03-01 14:30'",
                printable(text)));
}

std::string time_text(uint64_t unix_s) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%S%Ez", absl::FromUnixSeconds(static_cast<int64_t>(unix_s)),
                          absl::LocalTimeZone());
}

}  // namespace scorch::store
