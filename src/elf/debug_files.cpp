#include "scorch/elf/debug_files.h"

#include <libdeflate.h>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"

namespace scorch::elf {
namespace {

constexpr std::string_view kDebugFolder = "/usr/lib/debug";

std::optional<ElfFile> try_open(const std::string& path) {
  try {
    return ElfFile{path};
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The first acceptable file among the paths, under any root.
template <class Accept>
std::optional<ElfFile> first_of(const std::vector<std::string>& paths, const SearchPaths& search,
                                Accept accept) {
  for (const std::string& root : search.roots) {
    for (const std::string& path : paths) {
      if (auto file = try_open(root + path); file && accept(*file)) return file;
    }
  }
  return std::nullopt;
}

std::string build_id_path(Bytes id) {
  return formatted("{}/.build-id/{}/{}.debug", kDebugFolder, to_hex(id.first(1)), to_hex(id.subspan(1)));
}

std::optional<ElfFile> download(Bytes id, const SearchPaths& search) {
  if (!search.debuginfod || id.empty()) return std::nullopt;
  const auto path = fetch_from_debuginfod(id, Download::DebugInfo);
  auto file = path ? try_open(*path) : std::nullopt;
  return file && same_build_id(file->build_id(), id) ? file : std::nullopt;
}

}  // namespace

std::optional<ElfFile> installed_debug_file(Bytes build_id) {
  return build_id.size() >= 2 ? try_open(build_id_path(build_id)) : std::nullopt;
}

std::optional<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                       const SearchPaths& search) {
  const Bytes id = binary.build_id();
  std::vector<std::string> paths;
  if (!id.empty()) paths.push_back(build_id_path(id));
  std::optional<uint32_t> checksum;
  if (const Section* link = binary.section(".gnu_debuglink"); link != nullptr && link->bytes.size() > 4) {
    const std::string name(base_name(ByteCursor{link->bytes}.c_string()));
    checksum = ByteCursor{link->bytes.last(4)}.read<uint32_t>();
    const std::string folder = folder_of(path);
    paths.insert(paths.end(), {folder + name, folder + ".debug/" + name,
                               std::string(kDebugFolder) + folder + name, "/" + name});
  }
  auto found = first_of(paths, search, [&](const ElfFile& file) {
    // A debuglink may name the binary itself.
    if (!file.has_debug_section("info") && file.section(".symtab") == nullptr) return false;
    if (!id.empty()) return same_build_id(file.build_id(), id);
    return checksum == libdeflate_crc32(0, file.image().data(), file.image().size());
  });
  return found ? found : download(id, search);
}

std::optional<ElfFile> find_dwz_file(const ElfFile& debug, const std::string& path,
                                     const SearchPaths& search) {
  const Section* link = debug.section(".gnu_debugaltlink");
  if (link == nullptr) return std::nullopt;
  ByteCursor cursor{link->bytes};
  const std::string name(cursor.c_string());
  const Bytes id = cursor.rest();
  if (id.empty()) fail("its link to a dwz file is corrupt");
  // A relative name starts from wherever the debug file was installed.
  const std::string folder = folder_of(path);
  const std::string debug_folder(kDebugFolder);
  auto found =
      first_of({build_id_path(id), name.starts_with('/') ? name : folder + name, folder + ".debug/" + name,
                debug_folder + folder + name, debug_folder + "/.dwz/" + std::string(base_name(name))},
               search, [&](const ElfFile& file) { return same_build_id(file.build_id(), id); });
  if (!found) found = download(id, search);
  if (!found) fail("its dwz file {} was not found", name);
  return found;
}

}  // namespace scorch::elf
