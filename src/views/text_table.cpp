#include "text_table.h"

#include <algorithm>
#include <utility>

#include "scorch/base/text.h"
#include "scorch/profile/weight_text.h"

namespace scorch {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kWidestTextColumn = 22;
constexpr size_t kLeastNameWidth = 30;

}  // namespace

TextTable::TextTable(std::vector<Column> columns, std::string last_title, Last last)
    : columns_(std::move(columns)),
      last_(last),
      rows_{{.name = std::move(last_title), .style = Style::Bold}} {
  for (const Column& column : columns_) rows_[0].cells.push_back(column.title);
}

void TextTable::add(Row row) {
  row.cells.resize(columns_.size());
  rows_.push_back(std::move(row));
}

void TextTable::add_heading(std::string text, Style style) {
  add({.name = std::move(text), .style = style, .is_heading = true});
}

std::vector<size_t> TextTable::column_widths(const Screen& screen) const {
  std::vector<size_t> widths(columns_.size());
  size_t used = 0;
  for (size_t column = 0; column < widths.size(); ++column) {
    size_t& width = widths[column];
    for (size_t row = 1; row < rows_.size(); ++row)
      width = std::max(width, display_width(rows_[row].cells[column]));
    if (width == 0) continue;
    width = std::max(width, columns_[column].title.size());
    if (columns_[column].is_text && screen.is_terminal()) width = std::min(width, kWidestTextColumn);
    used += width + kColumnGap;
  }
  for (size_t column = widths.size(); column-- > 0 && used + kLeastNameWidth > screen.columns;) {
    if (columns_[column].is_text && widths[column] > 0) used -= std::exchange(widths[column], 0) + kColumnGap;
  }
  return widths;
}

void TextTable::write(const Screen& screen, Output& out) const {
  const std::vector<size_t> widths = column_widths(screen);
  for (const Row& row : rows_) {
    if (row.is_heading) {
      out.print("{}\n", screen.paint(fit_text(row.name, screen.columns), row.style));
      continue;
    }
    const bool is_titles = &row == rows_.data();
    size_t used = display_width(row.prefix);
    std::string line;
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const bool is_text = columns_[column].is_text;
      std::string cell = is_text ? fit_name(row.cells[column], widths[column]) : row.cells[column];
      const size_t padding = widths[column] - display_width(cell);
      line.append(is_text ? 0 : padding, ' ');
      line += screen.paint(std::move(cell), is_text && !is_titles ? Style::Dim : row.style);
      line.append((is_text ? padding : 0) + kColumnGap, ' ');
      used += widths[column] + kColumnGap;
    }
    constexpr size_t kLeastRoom = 8;
    const size_t room = std::max(screen.columns - std::min(used, screen.columns), kLeastRoom);
    std::string name = last_ == Last::Name ? fit_name(row.name, room) : fit_text(row.name, room);
    line += row.prefix;
    line += screen.paint(std::move(name), is_titles ? Style::Bold : Style::Plain);
    if (row.name.empty()) line.erase(line.find_last_not_of(' ') + 1);
    line += '\n';
    out.write(line);
  }
}

std::string weight_cell(const Event& event, uint64_t weight) {
  std::string text = weight_text(event, weight);
  if (event.unit == Unit::Events || event.unit == Unit::Samples) text.erase(text.find(' '));
  return text;
}

double share_of(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

Style heat(double share) { return share >= 0.10 ? Style::Red : share >= 0.02 ? Style::Yellow : Style::Plain; }

void write_note(std::string_view text, std::string_view lead, std::string_view indent, Output& out) {
  for (const std::string_view line : split(trim(text), '\n'))
    out.print("{}{}\n", std::exchange(lead, indent), printable(trim(line)));
}

}  // namespace scorch
