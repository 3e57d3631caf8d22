#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "scorch/elf/symbol_lookup.h"

namespace scorch::runtimes {

// A set of a binary's image addresses.
class AddressRanges {
 public:
  struct Range {
    uint64_t start = 0, end = 0;
  };

  AddressRanges() = default;
  // They may be in any order, but do not nest.
  explicit AddressRanges(std::vector<Range> ranges) : ranges_(std::move(ranges)) {
    std::ranges::sort(ranges_, {}, [](const Range& range) { return std::pair{range.start, range.end}; });
  }

  static AddressRanges of_symbols(const elf::ElfFile& file,
                                  std::initializer_list<std::string_view> prefixes) {
    std::vector<Range> ranges;
    for (const elf::NamedSymbol& symbol :
         elf::symbols_starting(file, prefixes.size() == 1 ? *prefixes.begin() : "")) {
      if (std::ranges::any_of(prefixes,
                              [&](std::string_view prefix) { return symbol.name.starts_with(prefix); }))
        ranges.push_back({elf::raw(symbol.address), elf::raw(symbol.address) + symbol.size});
    }
    return AddressRanges{std::move(ranges)};
  }

  bool contains(uint64_t address) const {
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    return after != ranges_.begin() && address < after[-1].end;
  }

 private:
  std::vector<Range> ranges_;
};

// From the first to the last stored byte of the loaded segments that have all of `flags`, such as PF_X.
inline AddressRanges::Range extent_of_segments(const elf::ElfFile& file, uint32_t flags) {
  AddressRanges::Range extent{UINT64_MAX, 0};
  for (const elf::Segment& segment : file.segments()) {
    if (segment.type != PT_LOAD || (segment.flags & flags) != flags) continue;
    extent = {std::min(extent.start, segment.address),
              std::max(extent.end, segment.address + segment.file_size)};
  }
  return extent;
}

}  // namespace scorch::runtimes
