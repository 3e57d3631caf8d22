#pragma once

#include <string>
#include <vector>

#include "scorch/base/output.h"
#include "scorch/profile/profile.h"
#include "scorch/views/screen.h"

namespace scorch {

// Columns as wide as their cells, then a name that takes what is left of the screen. A column with nothing
// in it is left out.
class TextTable {
 public:
  struct Column {
    std::string title;
    bool is_text = false;  // aligned left, and left out of a narrow screen
  };
  struct Row {
    std::vector<std::string> cells;  // printable
    std::string name;                // any bytes
    Style style = Style::Plain;      // of the cells
    std::string prefix = {};         // printable, before the name
    bool is_heading = false;         // only `name` is shown, from the left edge
  };

  // Names lose their least telling parts when they do not fit, and other text its end.
  enum class Last : uint8_t { Name, Text };

  TextTable(std::vector<Column> columns, std::string last_title, Last last = Last::Name);

  void add(Row row);
  void add_heading(std::string text, Style style = Style::Bold);
  void write(const Screen& screen, Output& out) const;

 private:
  std::vector<size_t> column_widths(const Screen& screen) const;

  std::vector<Column> columns_;
  Last last_;
  std::vector<Row> rows_;  // the titles first
};

// "12.3 ms", or a bare count where the header names the unit.
std::string weight_cell(const Event& event, uint64_t weight);
double share_of(uint64_t part, uint64_t whole);
// Redder as it grows.
Style heat(double share);

// A printable line for each of the text's: the first after `lead`, the others after `indent`.
void write_note(std::string_view text, std::string_view lead, std::string_view indent, Output& out);

}  // namespace scorch
