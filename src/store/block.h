#pragma once

#include "schema.h"
#include "scorch/base/bytes.h"

namespace scorch::store {

// Rows for one table, as a single block of ClickHouse's Native format. The server stores a block whose rows
// have one `day` whole or not at all.
class Block {
 public:
  explicit Block(const TableLayout& table) : table_(table), columns_(table.columns.size()) {}

  // One value for each column, of the column's own width.
  template <class... Values>
  void add_row(const Values&... values) {
    size_t column = 0;
    (append(columns_.at(column++), values), ...);
    ++rows_;
  }

  bool empty() const { return rows_ == 0; }

  std::string bytes() const {
    std::string out;
    append_varint(out, columns_.size());
    append_varint(out, rows_);
    for (size_t index = 0; index < columns_.size(); ++index) {
      append_string(out, table_.columns[index].name);
      append_string(out, table_.columns[index].type);
      out.append(columns_[index].array_ends).append(columns_[index].values);
    }
    return out;
  }

 private:
  struct Data {
    std::string array_ends;
    std::string values;
    uint64_t items = 0;
  };

  template <class Value>
  static void append(Data& column, const Value& value) {
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      append_string(column.values, value);
    } else if constexpr (std::is_scalar_v<Value>) {
      append_value(column.values, value);
    } else {
      for (const auto& item : value) append(column, item);
      append_value(column.array_ends, column.items += value.size());
    }
  }

  const TableLayout& table_;
  std::vector<Data> columns_;
  uint64_t rows_ = 0;
};

}  // namespace scorch::store
