#include "scorch/base/text.h"

#include <algorithm>
#include <numeric>

#include "scorch/base/format.h"

namespace scorch {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string bracketed(std::string_view name) {
  return name.starts_with('[') ? std::string(name) : formatted("[{}]", name);
}

std::string grouped_digits(uint64_t value) {
  std::string digits = std::to_string(value);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string duration_text(double nanoseconds) {
  const double size = nanoseconds < 0 ? -nanoseconds : nanoseconds;
  if (size >= 1e9) return formatted("{:.2f} s", nanoseconds / 1e9);
  if (size >= 1e6) return formatted("{:.1f} ms", nanoseconds / 1e6);
  if (size >= 1e3) return formatted("{:.1f} us", nanoseconds / 1e3);
  return formatted("{:.0f} ns", nanoseconds);
}

std::string size_text(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size >= 1e9) return formatted("{:.2f} GB", size / 1e9);
  if (size >= 1e6) return formatted("{:.1f} MB", size / 1e6);
  if (size >= 1e3) return formatted("{:.1f} kB", size / 1e3);
  return formatted("{} B", bytes);
}

std::vector<std::string> similar_names(std::string_view name, const std::vector<std::string_view>& candidates,
                                       size_t limit) {
  const std::string wanted = lower_case(name);
  const size_t tolerance = std::clamp<size_t>(wanted.size() / 3, 2, 8);
  std::vector<std::pair<size_t, std::string_view>> ranked;
  for (const std::string_view candidate : candidates) {
    const std::string lower = lower_case(candidate);
    const size_t gap = std::max(lower.size(), wanted.size()) - std::min(lower.size(), wanted.size());
    const size_t distance = gap > tolerance ? gap : edit_distance(wanted, lower);
    if (distance <= tolerance || lower.find(wanted) != std::string::npos)
      ranked.emplace_back(distance, candidate);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  std::vector<std::string> best;
  for (size_t i = 0; i < std::min(limit, ranked.size()); ++i) best.emplace_back(ranked[i].second);
  return best;
}

}  // namespace scorch
