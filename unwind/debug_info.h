#pragma once

#include <memory>

#include "scorch/unwind/module.h"

namespace scorch::unwind {

class SplitDwarf;

// Inlined frames, files and lines from DWARF. Only the compile units that hold an address are read.
class DebugInfo {
 public:
  // `file` describes the binary that was at `path`. Throws Error if the DWARF is corrupt.
  DebugInfo(const elf::ElfFile& file, const std::string& path, const elf::SearchPaths& search);
  ~DebugInfo();

  // A chain for each of the sorted addresses; empty where DWARF knows nothing, and with no function name
  // where it knows only the line. The text lives until forget_units(). If `callees` is as long, it gets the
  // function that is called at each address.
  std::vector<InlineChain> name(std::span<const uint64_t> addresses, std::span<SourceFrame> callees = {});

  void release_pages() const;
  // Frees what libdw has parsed, which it would keep for every unit that was ever sampled.
  void forget_units();

  // What was wrong with the units read so far, if anything.
  std::string problem() const;

 private:
  struct UnitRange {
    uint64_t start, end, unit;
  };
  class Reader;

  elf::ElfFile file_;
  std::optional<elf::ElfFile> dwz_;
  std::unique_ptr<SplitDwarf> split_;
  std::vector<UnitRange> ranges_;
  std::vector<std::unique_ptr<Reader>> readers_;  // one a thread, since libdw is not thread-safe
};

}  // namespace scorch::unwind
