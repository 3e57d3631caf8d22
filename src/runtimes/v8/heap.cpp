#include "heap.h"

#include <utf8cpp/utf8.h>

namespace scorch::runtimes::v8 {
namespace {

constexpr uint32_t kLongestArray = 4 << 20;
constexpr uint32_t kLongestName = 1024;
constexpr int kMostStringParts = 4096;

}  // namespace

std::optional<uint32_t> Heap::type_of_map(Tagged map) {
  // A moved object has its new address in place of its map, without a tag.
  if ((map & 7) != 1) return std::nullopt;
  if (const auto known = fixed_maps_.find(map); known != fixed_maps_.end()) return known->second;
  const Tagged map_of_maps = field(map, 0);
  if (!is_object(map_of_maps) || field(field(map_of_maps, 0), 0) != field(map_of_maps, 0))
    return std::nullopt;
  const uint32_t type = field<uint16_t>(map, 12);
  // The maps of V8's own kinds of object never move. Those of JavaScript's have types from 1024 or so.
  if (type < 1000 && fixed_maps_.size() < 4096) fixed_maps_.emplace(map, type);
  return type;
}

std::string Heap::bytes(Tagged array, uint64_t start) const {
  std::string result(std::min(length(array), kLongestArray), '\0');
  return read(address_of(array) + start, std::as_writable_bytes(std::span{result})) ? result : "";
}

bool Heap::read_characters(uint64_t address, uint32_t count, unsigned width, const Pieces& take) const {
  std::byte buffer[16384];
  for (uint64_t left = uint64_t{count} * width; left > 0;) {
    const std::span piece{buffer, std::min<size_t>(left, sizeof buffer)};
    if (!read(address, piece)) return false;
    take(piece, width);
    address += piece.size();
    left -= piece.size();
  }
  return true;
}

bool Heap::for_each_piece(Tagged string, uint32_t most, const Pieces& take) {
  enum Form { Sequential = 0, Pair = 1, External = 2, Slice = 3, Thin = 5 };
  constexpr uint32_t kOneByte = 8, kUncached = 16;
  struct Part {
    Tagged string;
    uint32_t start, count;
  };
  std::vector<Part> parts{{string, 0, std::min(string_length(string), most)}};
  for (int steps = 0; !parts.empty(); ++steps) {
    const auto [part, start, count] = parts.back();
    parts.pop_back();
    const uint32_t type = type_of(part).value_or(kStringTypesEnd);
    if (type >= kStringTypesEnd || steps == kMostStringParts) return false;
    const unsigned width = (type & kOneByte) != 0 ? 1 : 2;
    uint64_t data = address_of(part) + 16;
    switch (type & 7) {
      case Pair: {  // a slice is never of a pair, so this starts at 0
        const uint32_t first = std::min(string_length(field(part, 16)), count);
        if (first < count) parts.push_back({field(part, 24), 0, count - first});
        parts.push_back({field(part, 16), start, first});
        continue;
      }
      case Slice:
        parts.push_back({field(part, 16), start + small_integer(field(part, 24)), count});
        continue;
      case Thin:
        parts.push_back({field(part, 16), start, count});
        continue;
      case External:
        if ((type & kUncached) != 0) return false;  // only the embedder's own code knows where it is
        data = field(part, 24);
        [[fallthrough]];
      case Sequential:
        if (read_characters(data + uint64_t{start} * width, count, width, take)) continue;
        [[fallthrough]];
      default:
        return false;
    }
  }
  return true;
}

std::optional<std::string> Heap::utf8(Tagged string) {
  std::u16string units;
  const bool whole =
      is_string(string) && for_each_piece(string, kLongestName, [&](Bytes piece, unsigned width) {
        for (ByteCursor in{piece}; !in.at_end();)
          units.push_back(width == 1 ? in.read<uint8_t>() : in.read<uint16_t>());
      });
  if (!whole) return std::nullopt;
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    return std::nullopt;
  }
}

}  // namespace scorch::runtimes::v8
