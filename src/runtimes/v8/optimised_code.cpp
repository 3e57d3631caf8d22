#include "optimised_code.h"

#include <algorithm>

namespace scorch::runtimes::v8 {
namespace {

constexpr uint32_t kMostInlinings = 4096;
constexpr uint32_t kMostExits = 16384;

}  // namespace

OptimisedCode::OptimisedCode(Heap& heap, Functions& functions, Tagged object, uint64_t start, uint64_t end) {
  const Layout::Offsets& offsets = heap.layout().offsets;
  const Tagged data = heap.field(object, offsets.code_data);
  Tagged shared = heap.element(data, offsets.shared_index);
  if (is_object(shared) && !heap.is(shared, heap.layout().shared))
    shared = heap.field(shared, 8);  // in a wrapper
  function_ = functions.of_shared(shared);
  if (!function_) return;
  positions_ = PositionTable{as_bytes(heap.bytes(heap.field(object, offsets.code_positions)))};
  if (!positions_.empty()) {
    read_inlinings(heap, functions, data);
  } else if (!offsets.maglev.operand_counts.empty()) {
    try {
      read_exits(heap, functions, object, start, end);
    } catch (const Error&) {
      function_ = nullptr;  // its own name alone would hide the callers inlined in it
    }
  }
}

void OptimisedCode::read_inlinings(Heap& heap, Functions& functions, Tagged data) {
  struct Record {
    uint64_t call;
    int32_t literal;  // -1 where a function is inlined in itself
  };
  const Tagged literals = heap.element(data, heap.layout().offsets.literals_index);
  const std::string records = heap.bytes(heap.element(data, heap.layout().offsets.inlinings_index));
  for (ByteCursor in{as_bytes(records)};
       in.remaining() >= sizeof(Record) && inlinings_.size() < kMostInlinings;) {
    const auto [call, literal] = in.read<Record>();
    inlinings_.push_back({literal < 0 ? function_ : functions.of_shared(heap.element(literals, literal)),
                          SourcePosition::unpack(call)});
  }
}

void OptimisedCode::read_exits(Heap& heap, Functions& functions, Tagged object, uint64_t start,
                               uint64_t end) {
  const Layout::Offsets& offsets = heap.layout().offsets;
  const Tagged data = heap.field(object, offsets.code_data),
               literals = heap.element(data, offsets.literals_index);
  const auto number = [&](uint32_t index) {
    return static_cast<uint32_t>(small_integer(heap.element(data, index)));
  };
  // After the inlinings come where the exits start and the counts of their two kinds. Then each exit has its
  // bytecode offset, its translation and its place in the code.
  const uint32_t checks = number(offsets.inlinings_index + 2), calls = number(offsets.inlinings_index + 3);
  const uint32_t first = offsets.inlinings_index + 4;
  const uint32_t table_bytes = heap.field<uint32_t>(object, offsets.code_size + 4);
  if (uint64_t{checks} + calls > kMostExits || table_bytes > 64 * kMostExits) throw Error("too many exits");

  const std::string translations = heap.bytes(heap.element(data, 0));
  std::vector<uint32_t> check_exits;
  for (uint32_t exit = 0; exit < checks + calls; ++exit) {
    if (exit < checks) check_exits.push_back(number(first + 3 * exit + 2));
    std::vector<Position>& positions = exits_.emplace_back();
    for (const auto& frame : maglev::frames_of_translation(offsets.maglev, as_bytes(translations),
                                                           number(first + 3 * exit + 1))) {
      const Tagged shared = heap.element(literals, frame.literal) & ~2ULL;
      const auto bytecode = functions.of_bytecode(functions.bytecode_of(shared), shared, false);
      const Position position =
          bytecode ? bytecode->at(frame.bytecode_offset) : Position{functions.of_shared(shared)};
      if (position.function && positions.size() < kMostInlinings) positions.push_back(position);
    }
    std::ranges::reverse(positions);
  }
  std::vector<std::byte> code(end - start + table_bytes);
  if (!heap.read(start, code)) throw Error("the code has gone");
  points_ = maglev::find_points(offsets.maglev, std::span{code}.first(end - start),
                                std::span{code}.last(table_bytes), check_exits);
}

void OptimisedCode::list_positions(uint32_t offset, std::vector<Position>& positions) const {
  if (!function_) return;
  if (!points_.empty()) {
    // A call is one of the points. Any other instruction goes with the nearest.
    auto point = std::ranges::upper_bound(points_, offset, {}, &maglev::Point::offset);
    constexpr uint32_t kBranchBytes = 6;
    if (point == points_.end() ||
        (point != points_.begin() && offset - point[-1].offset + kBranchBytes < point->offset - offset))
      --point;
    if (point->exit < exits_.size()) positions = exits_[point->exit];
    return;
  }
  SourcePosition position = positions_.at(static_cast<int32_t>(offset));
  for (size_t depth = 0; position.inlining >= 0; ++depth) {
    const auto index = static_cast<size_t>(position.inlining);
    if (std::max(index, depth) >= inlinings_.size()) return positions.clear();
    const auto& [function, call] = inlinings_[index];
    if (function)
      positions.push_back({function, function->script->line_of(position.character)});  // or else a built-in
    position = call;
  }
  positions.push_back({function_, position.character < 0 ? function_->first_line
                                                         : function_->script->line_of(position.character)});
}

}  // namespace scorch::runtimes::v8
