#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "scorch/base/bytes.h"
#include "scorch/base/output.h"

// The container of a profile file: a header, a directory, then one checksummed zstd frame for each section.
namespace scorch::profile_file {

inline constexpr std::string_view kMagic = "\x89SCPROF\n";
inline constexpr uint32_t kVersion = 2;
inline constexpr size_t kMaxSectionBytes = size_t{1} << 28;

// The values are part of the format. A table is the rows of all sections with its tag, in order.
enum class Tag : uint8_t { Run = 1, Strings, Modules, Frames, Stacks, Threads, Samples, Wakeups };

struct Section {
  Tag tag{};
  size_t rows = 0;
  Bytes frame;  // borrowed
};

std::string compress(std::string_view content);
size_t content_size(Bytes frame);
std::string decompress(Bytes frame);

// Of a file that read_sections has accepted.
uint32_t version_of(Bytes file);

void write_sections(std::span<const Section> sections, Output& out);
// Every section has at least a byte of content for each row that it claims.
std::vector<Section> read_sections(Bytes file);

[[noreturn]] void damaged(std::string_view detail);

}  // namespace scorch::profile_file
