#include "fde_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>

#include "scorch/base/byte_cursor.h"

namespace scorch::unwind {

FdeIndex::FdeIndex(const elf::ElfFile& binary) {
  // The only layout that linkers write: version 1, and four-byte fields throughout.
  constexpr std::string_view kHeader = "\x01\x1b\x03\x3b";
  constexpr size_t kHeaderSize = 12;
  for (const elf::Segment& segment : binary.segments()) {
    const Bytes header = binary.bytes_at(elf::ImageAddr{segment.address});
    if (segment.type != PT_GNU_EH_FRAME || header.size() < kHeaderSize ||
        !as_text(header).starts_with(kHeader))
      continue;
    const size_t count = std::min<size_t>(ByteCursor{header, 8}.read<uint32_t>(),
                                          (header.size() - kHeaderSize) / sizeof(Entry));
    base_ = segment.address;
    header_table_ = header.subspan(kHeaderSize, count * sizeof(Entry));
    return;
  }
  if (const elf::Section* eh_frame = binary.section(".eh_frame")) build(binary, *eh_frame);
}

void FdeIndex::build(const elf::ElfFile& binary, const elf::Section& eh_frame) {
  base_ = eh_frame.address;
  const auto* identity = reinterpret_cast<const unsigned char*>(binary.image().data());
  const auto* first = reinterpret_cast<const uint8_t*>(eh_frame.bytes.data());
  Elf_Data data{.d_buf = const_cast<uint8_t*>(first), .d_type = ELF_T_BYTE, .d_size = eh_frame.bytes.size()};
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(identity, &data, true, offset, &next, &entry) == 0;
       offset = next) {
    if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 4) continue;
    // Compilers give the start relative to its own field; a large-model field has the same low half.
    const auto field = static_cast<uint32_t>(entry.fde.start - first);
    const uint32_t code = field + ByteCursor{eh_frame.bytes, field}.read<uint32_t>();
    built_.push_back({static_cast<int32_t>(code), static_cast<int32_t>(offset)});
  }
  std::sort(built_.begin(), built_.end(), [](Entry a, Entry b) { return a.code < b.code; });
}

std::optional<uint64_t> FdeIndex::start_before(uint64_t address) const {
  const Bytes entries = table();
  const auto start_of = [&](size_t index) {
    return base_ + static_cast<uint64_t>(ByteCursor{entries, index * sizeof(Entry)}.read<Entry>().code);
  };
  size_t low = 0;
  for (size_t high = entries.size() / sizeof(Entry); low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (start_of(middle) <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low == 0 ? std::nullopt : std::optional(start_of(low - 1));
}

}  // namespace scorch::unwind
