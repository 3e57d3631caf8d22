#include "layout.h"

#include <utf8cpp/utf8.h>

#include <algorithm>
#include <utility>

#include "scorch/analysis/names.h"

namespace scorch::exporters {
namespace {

// Of "java/", "com." or "std::" at the start of a name.
size_t outer_scope_size(std::string_view name) {
  const auto is_word = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  const auto word = static_cast<size_t>(std::find_if_not(name.begin(), name.end(), is_word) - name.begin());
  if (word > 0 && name.substr(word).starts_with('/')) return word + 1;
  const size_t colons = name.find("::");
  if (colons < name.find('(') || name.starts_with("(anonymous namespace)::")) return colons + 2;
  // A package is in lower case, and has a class and a method after it. "libc.so.6+0x10" has none.
  const std::string_view dotted = name.substr(0, word);
  const bool is_package = std::count(dotted.begin(), dotted.end(), '.') >= 2 &&
                          name.find_first_of("+-") == name.npos &&
                          std::islower(static_cast<unsigned char>(name[0])) != 0;
  return is_package ? name.find('.') + 1 : 0;
}

}  // namespace

std::string_view start_that_fits(std::string_view text, size_t cells) {
  constexpr uint32_t kFirstWideLetter = 0x1100;
  auto end = text.begin();
  for (size_t used = 0; end != text.end();) {
    auto next = end;
    used += utf8::unchecked::next(next) < kFirstWideLetter ? 1 : 2;
    if (used > cells) break;
    end = next;
  }
  return {text.begin(), end};
}

std::string cut_to(std::string_view text, size_t cells) {
  if (text.size() <= cells || start_that_fits(text, cells).size() == text.size()) return std::string(text);
  return std::string(start_that_fits(text, cells - 1)) + "…";
}

std::string fitted_name(const std::string& name, size_t cells) {
  if (name.size() <= cells) return name;
  std::string text = with_plain_impl(without_parameters(name));
  if (text.size() > cells) text = replace_template_arguments(text, 1, "<>");
  if (text.size() > cells && text.ends_with("::<>")) text.resize(text.size() - 4);
  std::string_view rest = text;
  while (rest.size() > cells) {
    const size_t scope = outer_scope_size(rest);
    // A bare `run` says less than the start of its class's name.
    if (scope == 0 || 2 * (rest.size() - scope) < cells) break;
    rest.remove_prefix(scope);
  }
  return cut_to(rest, cells);
}

std::vector<Row> plan_rows(const std::vector<double>& covered) {
  constexpr size_t kMaxRows = 100, kFirstRows = 24, kContextRows = 4, kLeastFolded = 3;
  constexpr double kLeastEnding = 0.002;
  std::vector<bool> shown(covered.size(), covered.size() <= kMaxRows);
  std::fill_n(shown.begin(), std::min(kFirstRows, shown.size()), true);
  std::vector<std::pair<double, size_t>> endings;
  for (size_t depth = kFirstRows; depth < covered.size(); ++depth) {
    const double ending = covered[depth] - (depth + 1 < covered.size() ? covered[depth + 1] : 0);
    if (ending >= kLeastEnding) endings.emplace_back(-ending, depth);
  }
  std::sort(endings.begin(), endings.end());
  size_t count = kFirstRows;
  for (size_t i = 0; i < endings.size() && count < kMaxRows; ++i) {
    for (size_t depth = endings[i].second + 1 - kContextRows; depth <= endings[i].second; ++depth) {
      count += shown[depth] ? 0 : 1;
      shown[depth] = true;
    }
  }
  std::vector<Row> rows;
  for (size_t depth = 0; depth < shown.size(); depth += std::max<size_t>(rows.back().folded, 1)) {
    size_t end = depth;
    while (end < shown.size() && !shown[end]) ++end;
    rows.push_back({depth, end - depth >= kLeastFolded ? end - depth : 0});
  }
  return rows;
}

std::vector<Crowd> find_crowds(const std::vector<Box>& drawn, PictureKind kind) {
  std::vector<Crowd> crowds;
  // Backwards, a box comes after its callees, and they come from right to left.
  std::vector<std::vector<const Box*>> waiting;
  for (auto box = drawn.rbegin(); box != drawn.rend(); ++box) {
    if (waiting.size() < box->depth + 2) waiting.resize(box->depth + 2);
    const std::vector<const Box*> callees = std::exchange(waiting[box->depth + 1], {});
    waiting[box->depth].push_back(&*box);
    uint64_t hidden = box->width - box->self;
    for (const Box* callee : callees) hidden -= callee->width;
    // A graph has a box's own time at its right. A chart has it anywhere, so there the larger part decides.
    if (hidden <= (kind == PictureKind::Chart ? box->self : 0)) continue;
    uint64_t right = box->start + box->width - (kind == PictureKind::Chart ? 0 : box->self);
    for (const Box* callee : callees) {
      crowds.push_back({callee->start + callee->width, right - callee->start - callee->width, box->depth});
      right = callee->start;
    }
    crowds.push_back({box->start, right - box->start, box->depth});
  }
  return crowds;
}

}  // namespace scorch::exporters
