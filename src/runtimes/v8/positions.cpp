#include "positions.h"

#include <algorithm>

#include "scorch/base/byte_cursor.h"

namespace scorch::runtimes::v8 {

SourcePosition SourcePosition::unpack(uint64_t bits) {
  const bool is_in_cpp_source = (bits & 1) != 0;
  return {is_in_cpp_source ? -1 : static_cast<int32_t>((bits >> 1) & 0x3fff'ffff) - 1,
          static_cast<int32_t>((bits >> 31) & 0xffff) - 1};
}

// Pairs of differences. That of the offsets is complemented for an expression, as opposed to a statement.
PositionTable::PositionTable(Bytes encoded) {
  uint64_t offset = -1, position = 0;  // -1 stands for the entry to the function
  try {
    for (ByteCursor in{encoded}; !in.at_end();) {
      const int64_t step = in.signed_varint();
      offset += step < 0 ? ~step : step;
      position += in.signed_varint();
      rows_.push_back({static_cast<int32_t>(offset), SourcePosition::unpack(position)});
    }
  } catch (const Error&) {
    rows_.clear();
  }
}

SourcePosition PositionTable::at(int32_t offset) const {
  const auto after = std::ranges::upper_bound(rows_, offset, {}, &Row::offset);
  return after == rows_.begin() ? SourcePosition{} : std::prev(after)->position;
}

// The length of the prologue, and then of the machine code for each bytecode in turn.
BaselineTable::BaselineTable(Bytes encoded, Bytes bytecode, std::span<const uint8_t> bytecode_sizes) {
  const size_t kinds = bytecode_sizes.size() / 3;
  try {
    ByteCursor in{encoded}, code{bytecode};
    rows_.push_back({static_cast<uint32_t>(in.varint()), 0});
    while (!in.at_end()) {
      rows_.push_back(
          {static_cast<uint32_t>(rows_.back().end + in.varint()), static_cast<int32_t>(code.offset())});
      size_t kind = code.read<uint8_t>(), scale = 0;
      // The first four are prefixes: wide, extra wide, and the debugger's versions of those.
      if (kind < 4) {
        scale = 1 + kind % 2;
        kind = code.read<uint8_t>();
      }
      if (kind >= kinds) throw Error("unknown bytecode");
      code.skip(bytecode_sizes[scale * kinds + kind] - 1U);
    }
  } catch (const Error&) {
    rows_.clear();
  }
}

int32_t BaselineTable::bytecode_at(uint32_t offset) const {
  const auto row = std::ranges::upper_bound(rows_, offset, {}, &Row::end);
  return row == rows_.end() ? -1 : row->bytecode;
}

}  // namespace scorch::runtimes::v8
