#include "maglev.h"

#include <algorithm>

#include "scorch/base/byte_cursor.h"

namespace scorch::runtimes::v8::maglev {
namespace {

uint32_t read_sized(ByteCursor& in, uint32_t bytes) {
  uint64_t value = 0;
  std::memcpy(&value, in.take(bytes).data(), bytes);
  return static_cast<uint32_t>(value);
}

std::vector<Point> read_calls(const Format& format, Bytes safepoints) {
  ByteCursor in{safepoints, format.safepoint_count_offset};
  const auto count = in.read<uint32_t>();
  const auto sizes = in.read<uint32_t>();
  const uint32_t register_bytes = (sizes >> 1) & 7, offset_bytes = (sizes >> 4) & 7,
                 exit_bytes = (sizes >> 7) & 7;
  std::vector<Point> calls;
  if ((sizes & 1) == 0) return calls;  // none has an exit
  in = ByteCursor{safepoints, 16};
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t offset = read_sized(in, offset_bytes), exit = read_sized(in, exit_bytes);
    // Once the code is deoptimised, the call returns to a trampoline instead.
    const uint32_t trampoline = read_sized(in, offset_bytes);
    in.skip(1 + register_bytes);
    if (exit != 0) calls.insert(calls.end(), {{offset, exit - 1}, {trampoline - 1, exit - 1}});
  }
  std::ranges::sort(calls, {}, &Point::offset);
  return calls;
}

// For a jump whose last four bytes start at `at`.
uint32_t jump_target(Bytes code, size_t at) {
  return static_cast<uint32_t>(at + 4) + ByteCursor{code, at}.read<uint32_t>();
}

// A slow path is kept apart: it saves registers, calls, restores them and jumps back.
bool jumps_back(Bytes code, uint32_t call, uint32_t to) {
  constexpr size_t kLongestRestore = 160;
  for (size_t at = call; at + 5 <= code.size() && at - call < kLongestRestore; ++at)
    if (code[at] == std::byte{0xe9} && jump_target(code, at + 1) == to) return true;
  return false;
}

struct Operation {
  uint8_t code = 0;
  uint64_t first = 0, second = 0;
};

// A translation may repeat runs of operations from the same places in an earlier one.
std::vector<Operation> read_operations(const Format& format, Bytes translations, uint32_t start,
                                       bool is_basis) {
  const size_t repeat_code = format.operand_counts.size() - 1;
  ByteCursor in{translations, start};
  const auto begin_code = in.read<uint8_t>() | 1;  // there are two, with and without feedback
  const uint64_t basis_distance = in.varint();
  in.varint();
  in.varint();
  std::vector<Operation> basis, operations;
  if (basis_distance != 0 && !is_basis)
    basis = read_operations(format, translations, static_cast<uint32_t>(start - basis_distance), true);

  while (!in.at_end()) {
    Operation operation{in.read<uint8_t>()};
    if ((operation.code | 1) == begin_code) break;
    if (operation.code >= repeat_code) {
      const uint64_t count = operation.code == repeat_code ? in.varint() : operation.code - repeat_code - 1;
      if (operations.size() > basis.size() || count > basis.size() - operations.size())
        throw Error("bad translation");
      const auto first = basis.begin() + static_cast<ptrdiff_t>(operations.size());
      operations.insert(operations.end(), first, first + static_cast<ptrdiff_t>(count));
      continue;
    }
    for (int i = 0; i < format.operand_counts[operation.code] - '0'; ++i) {
      const uint64_t operand = in.varint();
      if (i < 2) (i == 0 ? operation.first : operation.second) = operand;
    }
    operations.push_back(operation);
  }
  return operations;
}

}  // namespace

std::vector<Point> find_points(const Format& format, Bytes code, Bytes safepoints,
                               const std::vector<uint32_t>& check_exits) {
  const std::vector<Point> calls = read_calls(format, safepoints);
  std::vector<Point> points = calls;
  // Bytes that only look like a branch are most unlikely to lead to an exit.
  for (size_t at = 0; at + 6 <= code.size(); ++at) {
    if (code[at] != std::byte{0x0f} || (code[at + 1] & std::byte{0xf0}) != std::byte{0x80}) continue;
    const auto end = static_cast<uint32_t>(at + 6);
    const uint32_t target = jump_target(code, at + 2);
    const auto exit = std::ranges::lower_bound(check_exits, target);
    const auto call = std::ranges::upper_bound(calls, target, {}, &Point::offset);
    if (exit != check_exits.end() && *exit == target) {
      points.push_back({end, static_cast<uint32_t>(exit - check_exits.begin())});
    } else if (target > end && call != calls.end() && jumps_back(code, call->offset, end)) {
      points.push_back({end, call->exit});
    }
  }
  std::ranges::sort(points, {}, &Point::offset);
  return points;
}

std::vector<InterpreterFrame> frames_of_translation(const Format& format, Bytes translations,
                                                    uint32_t start) {
  std::vector<InterpreterFrame> frames;
  for (const auto& [code, offset, literal] : read_operations(format, translations, start, false)) {
    // The lowest bit is the sign, and the only negative offset is the entry's.
    if (code < 2)
      frames.push_back(
          {offset % 2 != 0 ? -1 : static_cast<int32_t>(offset / 2), static_cast<uint32_t>(literal / 2)});
  }
  return frames;
}

}  // namespace scorch::runtimes::v8::maglev
