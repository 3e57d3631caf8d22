#include "line_table.h"

#include <algorithm>

#include "scorch/base/byte_cursor.h"
#include "scorch/runtimes/python/walk_state.h"

namespace scorch::runtimes::python {
namespace {

uint32_t valid_line(int64_t line) { return line > 0 && line <= INT32_MAX ? static_cast<uint32_t>(line) : 0; }

// Six bits a byte, low ones first, with the sign in the lowest bit of all.
int64_t read_line_step(ByteCursor& in) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 36 && !in.at_end(); shift += 6) {
    const auto byte = in.read<uint8_t>();
    value |= uint64_t{byte & 63U} << shift;
    if ((byte & 64) == 0) break;
  }
  const auto size = static_cast<int64_t>(value >> 1);
  return (value & 1) != 0 ? -size : size;
}

}  // namespace

LineTable::LineTable(uint32_t minor_version, int32_t first_line, Bytes table)
    : first_line_(first_line), offset_unit_(minor_version == 10 ? 2 : 1) {
  if (minor_version < 10) {
    read_lnotab(table);
  } else if (minor_version == 10) {
    read_linetable(table);
  } else {
    read_locations(table);
  }
}

void LineTable::add(uint64_t bytes, int64_t line) {
  if (bytes == 0) return;
  const uint64_t start = runs_.empty() ? 0 : runs_.back().end;
  if (runs_.empty() || runs_.back().line != valid_line(line)) runs_.push_back({0, valid_line(line)});
  runs_.back().end = start + bytes;
}

// Pairs of a length and the step to the line that comes after it. The last line goes on to the end.
void LineTable::read_lnotab(Bytes table) {
  int64_t line = first_line_;
  for (ByteCursor in{table}; in.remaining() >= 2;) {
    add(in.read<uint8_t>(), line);
    line += in.read<int8_t>();
  }
  if (table.size() < PYTHON_MAX_LINE_TABLE - 8) add(INT32_MAX, line);
}

// Pairs of a length and the step to its own line, where -128 stands for none.
void LineTable::read_linetable(Bytes table) {
  int64_t line = first_line_;
  for (ByteCursor in{table}; in.remaining() >= 2;) {
    const auto bytes = in.read<uint8_t>();
    const auto step = in.read<int8_t>();
    if (step != INT8_MIN) line += step;
    add(bytes, step == INT8_MIN ? 0 : line);
  }
}

// Only the first byte of an entry has its top bit set, so the columns can be skipped unread.
void LineTable::read_locations(Bytes table) {
  constexpr int kSameLine = 10, kWithoutColumns = 13, kLong = 14, kNoLocation = 15;
  int64_t line = first_line_;
  for (ByteCursor in{table}; !in.at_end();) {
    const auto first = in.read<uint8_t>();
    if (first < 0x80) continue;
    const int form = (first >> 3) & 15;
    if (form == kWithoutColumns || form == kLong) {
      if (in.at_end()) break;
      line += read_line_step(in);
    } else if (form > kSameLine && form < kWithoutColumns) {
      line += form - kSameLine;
    }
    add(uint64_t{2} * ((first & 7) + 1), form == kNoLocation ? 0 : line);
  }
}

uint32_t LineTable::line_at(int32_t offset) const {
  if (offset < 0) return valid_line(first_line_);  // not started yet
  const uint64_t byte = static_cast<uint64_t>(offset) * offset_unit_;
  auto run = std::ranges::upper_bound(runs_, byte, {}, &Run::end);
  if (run == runs_.end()) return 0;
  // The compiler gives no line to some jumps and clean-ups, which are part of the statement before them.
  if (run->line == 0) return run == runs_.begin() ? valid_line(first_line_) : std::prev(run)->line;
  return run->line;
}

}  // namespace scorch::runtimes::python
