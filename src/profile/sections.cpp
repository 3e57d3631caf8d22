#include "sections.h"

#include <zstd.h>

#include <memory>

#include "scorch/base/byte_cursor.h"

namespace scorch::profile_file {
namespace {

constexpr size_t kMaxSections = size_t{1} << 20;

Bytes take_frame(ByteCursor& file) {
  const size_t size = ZSTD_findFrameCompressedSize(file.rest().data(), file.remaining());
  if (ZSTD_isError(size)) damaged(formatted("it is cut short or unreadable from byte {}", file.offset()));
  return file.take(size);
}

}  // namespace

void damaged(std::string_view detail) {
  fail("the profile is damaged: {}\ncopy it again from its source, or record it again", detail);
}

std::string compress(std::string_view content) {
  if (content.size() > kMaxSectionBytes) fail("a name or note is too long to store in a profile");
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), content.data(), content.size());
  if (ZSTD_isError(size)) fail("cannot compress the profile: {}", ZSTD_getErrorName(size));
  return frame.substr(0, size);
}

size_t content_size(Bytes frame) {
  // The library's "unknown" and "error" are huge values.
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  // No zstd block of 4 bytes or more holds over 128 kB.
  if (size > frame.size() * (ZSTD_BLOCKSIZE_MAX / 4)) damaged("a section's size is wrong");
  if (size > kMaxSectionBytes)
    damaged(formatted("a section is over the limit of {} MiB", kMaxSectionBytes >> 20));
  return size;
}

std::string decompress(Bytes frame) {
  std::string content(content_size(frame), '\0');
  const size_t size = ZSTD_decompress(content.data(), content.size(), frame.data(), frame.size());
  if (ZSTD_isError(size)) damaged(formatted("a section does not decode ({})", ZSTD_getErrorName(size)));
  return content;
}

void write_sections(std::span<const Section> sections, Output& out) {
  std::string directory;
  for (const Section& section : sections) {
    append_value(directory, section.tag);
    append_varint(directory, section.rows);
  }
  std::string header(kMagic);
  append_value(header, kVersion);
  out.write(header);
  out.write(compress(directory));
  for (const Section& section : sections) out.write(as_text(section.frame));
}

uint32_t version_of(Bytes file) { return ByteCursor(file, kMagic.size()).read<uint32_t>(); }

std::vector<Section> read_sections(Bytes bytes) {
  if (!as_text(bytes).starts_with(kMagic)) fail("this is not a scorch profile");
  ByteCursor file(bytes, kMagic.size());
  const auto version = file.read<uint32_t>();
  if (version == 0) damaged("its format version is 0");
  if (version > kVersion) {
    fail("the profile has format version {}, and this scorch reads up to version {}\nupgrade scorch", version,
         kVersion);
  }
  const std::string directory = decompress(take_frame(file));
  std::vector<Section> sections;
  for (ByteCursor entries(as_bytes(directory)); !entries.at_end();) {
    const Section section{entries.read<Tag>(), entries.varint(), take_frame(file)};
    if (section.rows > content_size(section.frame)) damaged("a section has fewer rows than it claims");
    if (sections.size() == kMaxSections)
      damaged(formatted("it has more sections than the limit of {}", kMaxSections));
    sections.push_back(section);
  }
  // Two profiles joined by `cat` must not pass for the first alone.
  if (!file.at_end()) {
    fail("{} bytes follow the end of the profile\nto join profiles, use scorch merge", file.remaining());
  }
  return sections;
}

}  // namespace scorch::profile_file
