#include "dynamic_sections.h"

#include <elf.h>

#include <map>

#include "scorch/base/byte_cursor.h"

namespace scorch::elf {
namespace {

// No field gives the number of symbols. The last is the end of the hash chain that starts last.
uint64_t count_by_gnu_hash(ByteCursor table, size_t word_bytes) {
  const auto [bucket_count, first_symbol, filter_words, filter_shift] = table.read<std::array<uint32_t, 4>>();
  table.skip(uint64_t{filter_words} * word_bytes);
  uint64_t last = 0;
  for (uint32_t i = 0; i < bucket_count; ++i) last = std::max<uint64_t>(last, table.read<uint32_t>());
  if (last < first_symbol) return first_symbol;
  table.skip((last - first_symbol) * 4);
  while ((table.read<uint32_t>() & 1) == 0) ++last;
  return last + 1;
}

}  // namespace

std::vector<Section> dynamic_sections(const ElfFile& file) try {
  const bool is_wide = file.word_bytes() == 8;
  std::map<uint64_t, uint64_t> tags;
  for (const Segment& segment : file.segments()) {
    if (segment.type != PT_DYNAMIC) continue;
    ByteCursor entries{file.image(), segment.offset};
    const auto word = [&]() -> uint64_t {
      return is_wide ? entries.read<uint64_t>() : entries.read<uint32_t>();
    };
    for (uint64_t tag = word(); tag != DT_NULL; tag = word()) tags[tag] = word();
  }
  if (!tags.contains(DT_SYMTAB)) return {};
  const auto at = [&](uint64_t tag) { return ByteCursor{file.bytes_at(ImageAddr{tags[tag]})}; };
  const uint64_t count = tags.contains(DT_HASH) ? at(DT_HASH).read<std::array<uint32_t, 2>>()[1]
                                                : count_by_gnu_hash(at(DT_GNU_HASH), file.word_bytes());
  const uint64_t symbol_bytes = is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  std::vector<Section> sections{
      {.name = ".dynstr", .type = SHT_STRTAB, .bytes = at(DT_STRTAB).take(tags[DT_STRSZ])},
      {.name = ".dynsym",
       .type = SHT_DYNSYM,
       .link = 1,
       .entry_size = symbol_bytes,
       .bytes = at(DT_SYMTAB).take(count * symbol_bytes)}};
  if (tags.contains(DT_VERSYM))
    sections.push_back(
        {.name = ".gnu.version", .type = SHT_GNU_versym, .bytes = at(DT_VERSYM).take(count * 2)});
  return sections;
} catch (const TruncatedError&) {
  return {};
}

}  // namespace scorch::elf
