#include "fileless_code.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "scorch/base/error.h"
#include "scorch/base/files.h"
#include "scorch/base/paths.h"
#include "scorch/base/proc_maps.h"
#include "scorch/base/process_memory.h"
#include "scorch/base/unique_fd.h"

namespace scorch::pipeline {
namespace {

template <class Item>
bool read_items(int32_t pid, uint64_t address, std::span<Item> into) {
  return read_process_memory(pid, address, std::as_writable_bytes(into)) == into.size_bytes();
}

struct FileStart {
  uint64_t address = 0;  // 0 if the file's first page is not mapped below the code
  bool is_shared = false;
};

// Empty if the mapping is no longer there.
std::optional<FileStart> start_of_file(const capture::Mapping& mapping) {
  const std::string maps = read_file(formatted("/proc/{}/maps", mapping.pid)).value_or("");
  FileStart found;
  for (const MapsLine& line : parse_maps(maps)) {
    if (!without_deleted_mark(line.path).ends_with(mapping.path)) continue;
    if (line.start > mapping.start) break;
    if (line.file_offset == 0) found.address = line.start;
    found.is_shared = line.access.ends_with('s');
    if (mapping.start < line.end) return found;
  }
  return std::nullopt;
}

// glibc's loader has added the bias to these.
void undo_relocation(std::span<Elf64_Dyn> entries, uint64_t bias) {
  for (Elf64_Dyn& entry : entries) {
    const auto tag = entry.d_tag;
    if ((tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM) &&
        entry.d_un.d_ptr >= bias)
      entry.d_un.d_ptr -= bias;
  }
}

}  // namespace

bool is_generated_code(const capture::Mapping& mapping) {
  const std::optional<FileStart> start = start_of_file(mapping);
  if (!start) return false;
  std::array<char, SELFMAG> magic{};
  if (!read_items(mapping.pid, start->address, std::span<char>{magic})) return start->is_shared;
  return std::string_view(magic.data(), magic.size()) != ELFMAG;
}

std::vector<std::string> open_memfds(const capture::Mapping& mapping) {
  std::vector<std::string> paths;
  std::error_code error, ignored;
  for (std::filesystem::directory_iterator next(formatted("/proc/{}/fd", mapping.pid), error), end;
       !error && next != end; next.increment(error)) {
    if (without_deleted_mark(std::filesystem::read_symlink(next->path(), ignored).native()) == mapping.path)
      paths.push_back(next->path());
  }
  return paths;
}

std::shared_ptr<const MappedFile> binary_from_memory(const capture::Mapping& mapping) {
  constexpr uint64_t kLargestImage = uint64_t{256} << 20;
  const std::optional<FileStart> start = start_of_file(mapping);
  Elf64_Ehdr header{};
  if (!start || !read_items(mapping.pid, start->address, std::span{&header, 1}) ||
      header.e_ident[EI_CLASS] != ELFCLASS64)
    return nullptr;
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  if (!read_items(mapping.pid, start->address + header.e_phoff, std::span{segments})) return nullptr;
  const auto first = std::ranges::find(segments, uint32_t{PT_LOAD}, &Elf64_Phdr::p_type);
  const UniqueFd copy{::memfd_create("binary", MFD_CLOEXEC)};
  if (first == segments.end() || !copy) return nullptr;
  const uint64_t bias = start->address + first->p_offset - first->p_vaddr;
  const auto store = [&](uint64_t offset, Bytes bytes) {
    return ::pwrite(copy.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
           static_cast<ssize_t>(bytes.size());
  };

  uint64_t room = kLargestImage;
  for (const Elf64_Phdr& segment : segments) {
    // The program's data is not needed.
    if (segment.p_type != PT_DYNAMIC && (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0))
      continue;
    if (segment.p_offset > kLargestImage || segment.p_filesz > room) return nullptr;
    room -= segment.p_filesz;
    std::vector<Elf64_Dyn> content(segment.p_filesz / sizeof(Elf64_Dyn) + 1);
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span{content}).first(segment.p_filesz);
    if (!read_items(mapping.pid, bias + segment.p_vaddr, bytes)) return nullptr;
    if (segment.p_type == PT_DYNAMIC) undo_relocation(content, bias);
    if (!store(segment.p_offset, bytes)) return nullptr;
  }
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  if (!store(0, std::as_bytes(std::span{&header, 1}))) return nullptr;
  return std::make_shared<const MappedFile>(copy.get(), std::string(mapping.path));
}

}  // namespace scorch::pipeline
