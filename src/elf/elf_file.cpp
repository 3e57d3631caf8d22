#include "scorch/elf/elf_file.h"

#include <gelf.h>
#include <sys/auxv.h>

#include <algorithm>

#include "dynamic_sections.h"
#include "scorch/base/byte_cursor.h"

namespace scorch::elf {
namespace {

Bytes slice(Bytes image, uint64_t offset, uint64_t size) {
  return offset <= image.size() && size <= image.size() - offset ? image.subspan(offset, size) : Bytes{};
}

Bytes build_id_in_notes(Bytes notes) {
  const auto padding = [](uint64_t size) { return (0 - size) % 4; };
  try {
    for (ByteCursor cursor{notes}; !cursor.at_end();) {
      const auto note = cursor.read<Elf64_Nhdr>();
      const std::string_view owner = as_text(cursor.take(note.n_namesz));
      cursor.skip(padding(note.n_namesz));
      const Bytes value = cursor.take(note.n_descsz);
      if (note.n_type == NT_GNU_BUILD_ID && owner == std::string_view(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU))
        return value;
      cursor.skip(padding(note.n_descsz));
    }
  } catch (const TruncatedError&) {
    return {};
  }
  return {};
}

std::vector<Segment> read_segments(Elf* elf) {
  std::vector<Segment> segments;
  size_t count = 0;
  elf_getphdrnum(elf, &count);
  GElf_Phdr header;
  for (size_t i = 0; i < count && gelf_getphdr(elf, static_cast<int>(i), &header) != nullptr; ++i) {
    segments.push_back({header.p_type, header.p_flags, header.p_offset, header.p_vaddr, header.p_filesz});
  }
  return segments;
}

std::vector<Section> read_sections(Elf* elf, Bytes image) {
  size_t names_index = 0;
  GElf_Shdr header;
  Bytes names;
  if (elf_getshdrstrndx(elf, &names_index) == 0 &&
      gelf_getshdr(elf_getscn(elf, names_index), &header) != nullptr) {
    names = slice(image, header.sh_offset, header.sh_size);
  }
  std::vector<Section> sections{Section{}};
  for (Elf_Scn* next = nullptr;
       (next = elf_nextscn(elf, next)) != nullptr && gelf_getshdr(next, &header) != nullptr;) {
    sections.push_back(
        {.name = header.sh_name < names.size() ? ByteCursor{names, header.sh_name}.c_string() : "",
         .index = static_cast<uint32_t>(sections.size()),
         .type = header.sh_type,
         .link = header.sh_link,
         .flags = header.sh_flags,
         .address = header.sh_addr,
         .entry_size = header.sh_entsize,
         .size = header.sh_size,
         .bytes = header.sh_type == SHT_NOBITS ? Bytes{} : slice(image, header.sh_offset, header.sh_size)});
  }
  return sections;
}

}  // namespace

void ElfCloser::operator()(Elf* elf) const { elf_end(elf); }

ElfFile::ElfFile(const std::string& path) : ElfFile(std::make_shared<const MappedFile>(path)) {}

ElfFile::ElfFile(const std::shared_ptr<const MappedFile>& file) : ElfFile(file->bytes(), file) {
  file_ = file.get();
}

void ElfFile::release_pages() const {
  if (file_ != nullptr) file_->release_pages();
}

ElfFile::ElfFile(Bytes image, std::shared_ptr<const void> owner) : owner_(std::move(owner)), image_(image) {
  const ElfHandle elf = open_handle();
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) fail("it is not an ELF file");
  if (header.e_ident[EI_DATA] != ELFDATA2LSB) fail("it is a big-endian ELF file");
  if (header.e_ident[EI_CLASS] == ELFCLASS64) {
    word_bytes_ = 8;
    arch_ = header.e_machine == EM_X86_64    ? Arch::X86_64
            : header.e_machine == EM_AARCH64 ? Arch::Aarch64
                                             : Arch::Other;
  }
  is_i386_ = header.e_machine == EM_386;
  entry_ = ImageAddr{header.e_entry};
  segments_ = read_segments(elf.get());
  sections_ = read_sections(elf.get(), image_);
  if (sections_.size() == 1) std::ranges::copy(dynamic_sections(*this), std::back_inserter(sections_));
  for (const Section& section : sections_) {
    if (build_id_.empty() && section.type == SHT_NOTE) build_id_ = build_id_in_notes(section.bytes);
  }
  for (const Segment& segment : segments_) {
    if (build_id_.empty() && segment.type == PT_NOTE) {
      build_id_ = build_id_in_notes(slice(image_, segment.offset, segment.file_size));
    }
  }
}

ElfHandle ElfFile::open_handle(bool with_sections) const {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  if (image_.size() < sizeof(Elf64_Ehdr) || !as_text(image_).starts_with(ELFMAG)) return nullptr;
  uint64_t size = image_.size();
  if (!with_sections) size = std::min(size, ByteCursor(image_).read<Elf64_Ehdr>().e_shoff);
  // libelf writes to the image only to decompress a section, and is never asked to.
  return ElfHandle{elf_memory(const_cast<char*>(as_text(image_).data()), size)};
}

const Section* ElfFile::section(std::string_view name) const {
  const auto found = std::find_if(sections_.begin(), sections_.end(), [&](const Section& section) {
    return section.name == name && !section.bytes.empty();
  });
  return found == sections_.end() ? nullptr : &*found;
}

bool ElfFile::has_debug_section(std::string_view name_after_debug) const {
  return section(formatted(".debug_{}", name_after_debug)) != nullptr ||
         section(formatted(".zdebug_{}", name_after_debug)) != nullptr;
}

std::optional<ImageAddr> ElfFile::to_image(FileOffset offset) const {
  // lld and mold pack segments into one page, so the mapping's own offset would pick the wrong one.
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && raw(offset) - segment.offset < segment.file_size) {
      return ImageAddr{raw(offset) - segment.offset + segment.address};
    }
  }
  return std::nullopt;
}

Bytes ElfFile::bytes_at(ImageAddr address) const {
  for (const Segment& segment : segments_) {
    const uint64_t into = raw(address) - segment.address;
    if (segment.type == PT_LOAD && into < segment.file_size) {
      return slice(image_, segment.offset + into, segment.file_size - into);
    }
  }
  return {};
}

bool is_32_bit(Bytes image) { return image.size() > EI_CLASS && image[EI_CLASS] == std::byte{ELFCLASS32}; }

Bytes build_id_of(Bytes image) {
  try {
    return ElfFile{image, nullptr}.build_id();
  } catch (const Error&) {
    return {};
  }
}

Bytes own_vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  // The section headers come last, and the whole file is mapped.
  return {reinterpret_cast<const std::byte*>(header),
          header->e_shoff + size_t{header->e_shnum} * header->e_shentsize};
}

bool same_build_id(Bytes a, Bytes b) {
  constexpr size_t kKernelLimit = 20;
  if (a.size() > b.size()) std::swap(a, b);
  if (a.empty() || !std::equal(a.begin(), a.end(), b.begin())) return false;
  return a.size() == kKernelLimit || as_text(b).find_first_not_of('\0', a.size()) == std::string_view::npos;
}

}  // namespace scorch::elf
