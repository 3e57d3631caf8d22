#pragma once

#include "scorch/elf/elf_file.h"

namespace scorch::unwind {

// Where each range of .eh_frame starts, which libdw does not tell. It is in the form of .eh_frame_hdr's
// table: pairs of 32-bit offsets from base(), of the code and of its FDE. Borrows the binary.
class FdeIndex {
 public:
  explicit FdeIndex(const elf::ElfFile& binary);

  // The last start at or before the address.
  std::optional<uint64_t> start_before(uint64_t address) const;

  uint64_t base() const { return base_; }
  Bytes table() const { return built_.empty() ? header_table_ : std::as_bytes(std::span{built_}); }

 private:
  struct Entry {
    int32_t code = 0;
    int32_t fde = 0;
  };

  void build(const elf::ElfFile& binary, const elf::Section& eh_frame);

  uint64_t base_ = 0;
  Bytes header_table_;
  std::vector<Entry> built_;  // for static binaries, which are linked without the header
};

}  // namespace scorch::unwind
