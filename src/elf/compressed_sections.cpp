#include <elf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>

#include "image_cache.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/base/parallel.h"
#include "scorch/elf/debug_files.h"

namespace scorch::elf {
namespace {

enum class Packing : uint32_t { None = 0, Zlib = 1, Zstd = 2 };

// Real DWARF shrinks 3 to 20 times. This allows far more, but not a small file that claims gigabytes.
uint64_t size_limit(Bytes packed) { return (uint64_t{16} << 20) + 200 * uint64_t{packed.size()}; }

struct Part {
  std::string name;
  Packing packing = Packing::None;
  Bytes stored;
  uint64_t size = 0;
  uint64_t offset = 0;
};

Elf64_Chdr read_packing_header(ByteCursor& cursor, size_t word_bytes) {
  if (word_bytes == 8) return cursor.read<Elf64_Chdr>();
  const auto narrow = cursor.read<Elf32_Chdr>();
  return {.ch_type = narrow.ch_type, .ch_size = narrow.ch_size};
}

Part describe_part(const ElfFile& file, const Section& section, std::string name) {
  Part part{std::move(name), Packing::None, section.bytes, section.bytes.size()};
  ByteCursor cursor{section.bytes};
  if ((section.flags & SHF_COMPRESSED) != 0) {
    const auto header = read_packing_header(cursor, file.word_bytes());
    if (header.ch_type != 1 && header.ch_type != 2)
      fail("{} has unknown compression {}", section.name, header.ch_type);
    part.packing = static_cast<Packing>(header.ch_type);
    part.size = header.ch_size;
  } else if (section.name.starts_with(".zdebug")) {
    cursor.skip(std::string_view("ZLIB").size());
    part.packing = Packing::Zlib;
    part.size = __builtin_bswap64(cursor.read<uint64_t>());
  }
  part.stored = cursor.rest();
  if (part.size > size_limit(part.stored)) fail("{} claims to expand to {} bytes", section.name, part.size);
  return part;
}

void unpack(const Part& part, std::byte* out) {
  bool whole = true;
  if (part.packing == Packing::None) {
    std::copy(part.stored.begin(), part.stored.end(), out);
  } else if (part.packing == Packing::Zstd) {
    whole = ZSTD_decompress(out, part.size, part.stored.data(), part.stored.size()) == part.size;
  } else {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater{
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
    whole = inflater && libdeflate_zlib_decompress(inflater.get(), part.stored.data(), part.stored.size(),
                                                   out, part.size, nullptr) == LIBDEFLATE_SUCCESS;
  }
  if (!whole) fail("{} does not decompress", part.name);
}

// An ELF image of a header, a section table, the section names and the parts.
template <class FileHeader, class SectionHeader>
ElfFile assemble_as(const ElfFile& original, std::vector<Part>& parts) {
  using Size = decltype(SectionHeader::sh_size);
  auto header = ByteCursor{original.image()}.read<FileHeader>();
  header.e_phoff = header.e_phnum = 0;
  header.e_shoff = sizeof header;
  header.e_shentsize = sizeof(SectionHeader);
  header.e_shnum = static_cast<uint16_t>(parts.size() + 2);
  header.e_shstrndx = static_cast<uint16_t>(parts.size() + 1);

  std::string front;
  append_value(front, header);
  append_value(front, SectionHeader{});
  const uint64_t names_offset = sizeof header + header.e_shnum * sizeof(SectionHeader);
  std::string names(1, '\0');
  uint64_t end = 4096;  // past the tables, for the few parts that there can be
  for (Part& part : parts) {
    part.offset = end;
    end = (end + part.size + 15) & ~uint64_t{15};
    append_value(front, SectionHeader{.sh_name = static_cast<uint32_t>(names.size()),
                                      .sh_type = SHT_PROGBITS,
                                      .sh_offset = static_cast<Size>(part.offset),
                                      .sh_size = static_cast<Size>(part.size),
                                      .sh_addralign = 1});
    names += part.name + '\0';
  }
  append_value(front, SectionHeader{.sh_type = SHT_STRTAB,
                                    .sh_offset = static_cast<Size>(names_offset),
                                    .sh_size = static_cast<Size>(names.size())});
  front += names;

  const auto region = std::make_shared<MappedRegion>(MappedRegion::for_bulk_data(end));
  std::byte* image = region->bytes().data();
  std::memcpy(image, front.data(), front.size());
  std::sort(parts.begin(), parts.end(), [](const Part& a, const Part& b) { return a.size > b.size; });
  parallel_for(parts.size(), [&](size_t i) { unpack(parts[i], image + parts[i].offset); });
  return {region->bytes(), region};
}

ElfFile assemble(const ElfFile& original, std::vector<Part>& parts) {
  return original.word_bytes() == 8 ? assemble_as<Elf64_Ehdr, Elf64_Shdr>(original, parts)
                                    : assemble_as<Elf32_Ehdr, Elf32_Shdr>(original, parts);
}

std::vector<Part> parts_of(const ElfFile& file, std::initializer_list<std::string_view> names) {
  std::vector<Part> parts;
  for (const std::string_view name : names) {
    const std::string plain_name = formatted(".debug_{}", name);
    const Section* section = file.section(plain_name);
    if (section == nullptr) section = file.section(formatted(".zdebug_{}", name));
    if (section != nullptr) parts.push_back(describe_part(file, *section, plain_name));
  }
  return parts;
}

bool holds_whole(const ElfFile& image, const std::vector<Part>& parts) {
  return std::ranges::all_of(parts, [&](const Part& part) {
    const Section* section = image.section(part.name);
    return (section != nullptr ? section->bytes.size() : 0) == part.size;
  });
}

// Anyone can give a file any build id, so only what is unpacked from the system's own file is kept for it.
ElfFile unpack_installed(const ElfFile& file, std::initializer_list<std::string_view> names) {
  std::vector<Part> parts = parts_of(file, names);
  if (parts.empty()) return assemble(file, parts);
  const std::string key =
      formatted("{}-{}{}", to_hex(file.build_id()), file.image().size(), parts.front().name);
  if (const auto cached = find_cached_image(key); cached && holds_whole(*cached, parts)) return *cached;
  ElfFile image = assemble(file, parts);
  cache_image(key, image);
  return image;
}

}  // namespace

ElfFile image_of_sections(const ElfFile& like,
                          const std::vector<std::pair<std::string_view, Bytes>>& sections) {
  std::vector<Part> parts;
  for (const auto& [name, bytes] : sections)
    parts.push_back({std::string(name), Packing::None, bytes, bytes.size()});
  return assemble(like, parts);
}

ElfFile with_plain_dwarf(const ElfFile& file, std::initializer_list<std::string_view> names) {
  const bool any_packed =
      std::any_of(file.sections().begin(), file.sections().end(), [](const Section& section) {
        return (section.flags & SHF_COMPRESSED) != 0 || section.name.starts_with(".zdebug");
      });
  if (!any_packed) return file;
  const auto installed = installed_debug_file(file.build_id());
  if (installed && installed->image().size() == file.image().size())
    return unpack_installed(*installed, names);
  std::vector<Part> parts = parts_of(file, names);
  return assemble(file, parts);
}

std::optional<ElfFile> mini_debug_info(const ElfFile& binary) {
  const Section* packed = binary.section(".gnu_debugdata");
  if (packed == nullptr) return std::nullopt;
  const auto region = std::make_shared<MappedRegion>(MappedRegion::anonymous(size_limit(packed->bytes)));
  uint64_t memory_limit = uint64_t{256} << 20;
  size_t read = 0;
  size_t written = 0;
  if (lzma_stream_buffer_decode(&memory_limit, 0, nullptr,
                                reinterpret_cast<const uint8_t*>(packed->bytes.data()), &read,
                                packed->bytes.size(), reinterpret_cast<uint8_t*>(region->bytes().data()),
                                &written, region->bytes().size()) != LZMA_OK) {
    fail(".gnu_debugdata does not decompress");
  }
  return ElfFile{region->bytes().first(written), region};
}

}  // namespace scorch::elf
