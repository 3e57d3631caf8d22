#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "../target_reader.h"
#include "layout.h"

namespace scorch::runtimes::v8 {

// A reference has its lowest bit set, and the next if it is weak. A small integer is in the top half.
using Tagged = uint64_t;
constexpr bool is_object(Tagged value) { return (value & 1) != 0; }
constexpr uint64_t address_of(Tagged object) { return object & ~3ULL; }
constexpr int32_t small_integer(Tagged value) { return static_cast<int32_t>(value >> 32); }

// V8's objects, read while the program runs and its collector moves them. Nothing here throws: what cannot be
// read is 0 or empty.
class Heap {
 public:
  Heap(TargetReader::Read read, Layout layout) : read_(std::move(read)), layout_(std::move(layout)) {}

  const Layout& layout() const { return layout_; }

  // What was checked in this round was checked after the sample at hand, and need not be again.
  uint64_t round() const { return round_; }
  void next_round() { ++round_; }

  bool read(uint64_t address, std::span<std::byte> into) const {
    return into.empty() || read_(address, into);
  }
  template <class T = Tagged>
  T field(Tagged object, uint64_t offset) const {
    T value{};
    return read(address_of(object) + offset, std::as_writable_bytes(std::span{&value, 1})) ? value : T{};
  }

  std::optional<uint32_t> type_of_map(Tagged map);
  std::optional<uint32_t> type_of(Tagged object) {
    return is_object(object) ? type_of_map(field(object, 0)) : std::nullopt;
  }
  bool is(Tagged object, uint32_t type) { return type_of(object) == type; }
  bool is_string(Tagged object) { return type_of(object).value_or(kStringTypesEnd) < kStringTypesEnd; }
  uint32_t string_length(Tagged string) const { return field<uint32_t>(string, 12); }

  // These serve for every kind of fixed array.
  uint32_t length(Tagged array) const { return std::max(small_integer(field(array, 8)), 0); }
  Tagged element(Tagged array, uint32_t index) const {
    return index < length(array) ? field(array, 16 + 8ULL * index) : 0;
  }
  std::string bytes(Tagged array, uint64_t start = 16) const;

  // Gives a string's first `most` characters in pieces, each with the width of a character. False on failure.
  using Pieces = std::function<void(Bytes, unsigned width)>;
  bool for_each_piece(Tagged string, uint32_t most, const Pieces& take);
  std::optional<std::string> utf8(Tagged string);

 private:
  static constexpr uint32_t kStringTypesEnd = 128;

  bool read_characters(uint64_t address, uint32_t count, unsigned width, const Pieces& take) const;

  TargetReader::Read read_;
  Layout layout_;
  uint64_t round_ = 1;
  absl::flat_hash_map<Tagged, uint32_t> fixed_maps_;
};

}  // namespace scorch::runtimes::v8
