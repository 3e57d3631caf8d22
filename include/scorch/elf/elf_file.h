#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scorch/base/arch.h"
#include "scorch/base/mapped_file.h"

struct Elf;

namespace scorch::elf {

enum class FileOffset : uint64_t {};
// An address as the ELF file's own tables give it, before the file is loaded anywhere.
enum class ImageAddr : uint64_t {};

constexpr uint64_t raw(FileOffset offset) { return static_cast<uint64_t>(offset); }
constexpr uint64_t raw(ImageAddr address) { return static_cast<uint64_t>(address); }

struct Segment {
  uint32_t type = 0;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t file_size = 0;
};

struct Section {
  std::string_view name;
  uint32_t index = 0;
  uint32_t type = 0;
  uint32_t link = 0;
  uint64_t flags = 0;
  uint64_t address = 0;
  uint64_t entry_size = 0;
  uint64_t size = 0;  // in memory
  Bytes bytes;        // as stored; empty if it takes no room in the file, or lies outside it
};

struct ElfCloser {
  void operator()(Elf* elf) const;
};
using ElfHandle = std::unique_ptr<Elf, ElfCloser>;

// An untrusted ELF image in memory. Copies share the image, and all methods are safe from any thread.
class ElfFile {
 public:
  // All throw Error when the bytes are not ELF. `owner` keeps `image` alive.
  explicit ElfFile(const std::string& path);
  explicit ElfFile(const std::shared_ptr<const MappedFile>& file);
  ElfFile(Bytes image, std::shared_ptr<const void> owner);

  Bytes image() const { return image_; }
  Arch arch() const { return arch_; }
  size_t word_bytes() const { return word_bytes_; }
  bool is_i386() const { return is_i386_; }
  ImageAddr entry() const { return entry_; }
  Bytes build_id() const { return build_id_; }
  const std::vector<Segment>& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }

  // Null unless the section has bytes in this file.
  const Section* section(std::string_view name) const;
  bool has_debug_section(std::string_view name_after_debug) const;

  std::optional<ImageAddr> to_image(FileOffset offset) const;
  // From the address to the end of its segment; empty if the file holds nothing there.
  Bytes bytes_at(ImageAddr address) const;

  // As MappedFile::release_pages. An image that is no file's is left alone.
  void release_pages() const;

  // A libelf handle for one thread. It borrows the image.
  ElfHandle open_handle(bool with_sections = true) const;

 private:
  std::shared_ptr<const void> owner_;
  const MappedFile* file_ = nullptr;  // the owner, if it is one
  Bytes image_;
  Arch arch_ = Arch::Other;
  uint8_t word_bytes_ = 4;
  bool is_i386_ = false;
  ImageAddr entry_{};
  Bytes build_id_;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
};

bool is_32_bit(Bytes image);

// A view into the image; empty when it has no build id or is not ELF.
Bytes build_id_of(Bytes image);

// This process's, which is that of every 64-bit process here. Empty if there is none.
Bytes own_vdso();

// Some recorders pad an id with zeros to 20 bytes.
bool same_build_id(Bytes a, Bytes b);

}  // namespace scorch::elf
