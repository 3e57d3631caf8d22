#include "go_module_data.h"

#include <elf.h>

#include "scorch/base/byte_cursor.h"

namespace scorch::unwind {
namespace {

// The section's words as they are once loaded. lld leaves a pointer's value only in its relocation.
std::vector<uint64_t> loaded_words(const elf::ElfFile& binary, const elf::Section& data) {
  std::vector<uint64_t> words(data.bytes.size() / 8);
  ByteCursor stored{data.bytes};
  for (uint64_t& word : words) word = stored.read<uint64_t>();
  const uint32_t relative = binary.arch() == Arch::Aarch64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
  for (const elf::Section& section : binary.sections()) {
    if (section.type != SHT_RELA) continue;
    for (ByteCursor list{section.bytes}; list.remaining() >= sizeof(Elf64_Rela);) {
      const auto relocation = list.read<Elf64_Rela>();
      const uint64_t index = (relocation.r_offset - data.address) / 8;
      if (index < words.size() && ELF64_R_TYPE(relocation.r_info) == relative)
        words[index] = static_cast<uint64_t>(relocation.r_addend);
    }
  }
  return words;
}

}  // namespace

GoTable::Extras read_go_module_data(const elf::ElfFile& binary, uint64_t table_address) {
  // In words. The pointer to the functions' data is the 38th in Go 1.18, and moves as fields are added.
  constexpr size_t kText = 22, kFirstCandidate = 38, kCandidatesEnd = 48;
  GoTable::Extras extras{
      .bytes_at = [&binary](uint64_t address) { return binary.bytes_at(elf::ImageAddr{address}); }};
  const elf::Section* text = binary.section(".text");
  if (text == nullptr) return extras;
  for (const char* name : {".go.module", ".noptrdata"}) {
    const elf::Section* data = binary.section(name);
    const auto words = data != nullptr ? loaded_words(binary, *data) : std::vector<uint64_t>{};
    for (size_t at = 0; at + kCandidatesEnd <= words.size(); ++at) {
      // With cgo, Go's code does not start .text.
      if (words[at] != table_address || words[at + kText] - text->address >= text->bytes.size()) continue;
      extras.text_start = words[at + kText];
      for (size_t field = kFirstCandidate; field < kCandidatesEnd; ++field)
        extras.function_data_candidates.push_back(extras.bytes_at(words[at + field]));
      return extras;
    }
  }
  if (binary.section(".go.buildinfo") != nullptr && binary.section(".eh_frame") == nullptr)
    extras.text_start = text->address;
  return extras;
}

}  // namespace scorch::unwind
