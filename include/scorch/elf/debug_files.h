#pragma once

#include <initializer_list>

#include "scorch/elf/elf_file.h"

namespace scorch::elf {

struct SearchPaths {
  std::vector<std::string> roots{""};  // prefixes that stand for "/", in order
  bool debuginfod = false;
};

// The separate debug file of the binary that was at `path`: by build id, by debuglink, then from debuginfod.
std::optional<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                       const SearchPaths& search);

// The file that this system's debug packages have for a build id.
std::optional<ElfFile> installed_debug_file(Bytes build_id);

// The file of shared DWARF that dwz split off `debug`. Throws Error if it names one that cannot be found.
std::optional<ElfFile> find_dwz_file(const ElfFile& debug, const std::string& path,
                                     const SearchPaths& search);

// The symbols packed into .gnu_debugdata. Throws Error if they are corrupt.
std::optional<ElfFile> mini_debug_info(const ElfFile& binary);

// An image in which the named DWARF sections ("info", "line") are not compressed: the file itself, or a new
// one that holds only those. libdw cannot read zstd, and is slow at zlib. The image of an installed debug
// file is cached on disk. Throws Error.
ElfFile with_plain_dwarf(const ElfFile& file, std::initializer_list<std::string_view> names);

// A new image of the same class and machine as `like`, with copies of the given sections.
ElfFile image_of_sections(const ElfFile& like,
                          const std::vector<std::pair<std::string_view, Bytes>>& sections);

enum class Download : uint8_t { Executable, DebugInfo };

// Asks the servers in DEBUGINFOD_URLS, and gives the path of the cached copy. Throws Error if it cannot ask.
std::optional<std::string> fetch_from_debuginfod(Bytes build_id, Download what);

}  // namespace scorch::elf
