#include "split_dwarf.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/paths.h"
#include "scorch/base/text.h"

namespace scorch::unwind {
namespace {

using Parts = std::map<std::string_view, Bytes>;  // by section name

std::optional<elf::ElfFile> open_split_file(const std::string& path) try {
  return elf::with_plain_dwarf(elf::ElfFile{path}, {"info.dwo", "abbrev.dwo", "str.dwo", "str_offsets.dwo",
                                                    "line.dwo", "rnglists.dwo", "types.dwo", "cu_index"});
} catch (const Error&) {
  return std::nullopt;
}

Bytes bytes_of(const elf::ElfFile& file, std::string_view name) {
  const elf::Section* section = file.section(name);
  return section != nullptr ? section->bytes : Bytes{};
}

// The index is a hash table of unit ids, then for each unit an offset and a size in each section.
Parts parts_in_package(const elf::ElfFile& package, uint64_t id) {
  ByteCursor index{bytes_of(package, ".debug_cu_index")};
  const auto [version, columns, units, slots] = index.read<std::array<uint32_t, 4>>();
  const Bytes ids = index.take(uint64_t{slots} * 8), rows = index.take(uint64_t{slots} * 4),
              table = index.rest();
  uint64_t row = 0;
  for (uint64_t tries = 0, slot = id; tries < slots && row == 0; ++tries, slot += id >> 32 | 1) {
    row = ByteCursor{rows, slot % slots * 4}.read<uint32_t>();
    if (row == 0) return {};
    if (ByteCursor{ids, slot % slots * 8}.read<uint64_t>() != id) row = 0;
  }
  const auto cell = [&, columns = columns](uint64_t line, uint64_t column) {
    return ByteCursor{table, (line * columns + column) * 4}.read<uint32_t>();
  };
  const std::map<uint32_t, std::string_view> names{{1, ".debug_info.dwo"},
                                                   {3, ".debug_abbrev.dwo"},
                                                   {4, ".debug_line.dwo"},
                                                   {6, ".debug_str_offsets.dwo"},
                                                   {version == 5 ? 8 : 0, ".debug_rnglists.dwo"}};
  Parts parts;
  for (uint32_t column = 0; column < columns && row != 0; ++column) {
    if (const auto name = names.find(cell(0, column)); name != names.end())
      parts[name->second] =
          ByteCursor{bytes_of(package, name->second), cell(row, column)}.take(cell(row + units, column));
  }
  return parts;
}

// A package's strings are those of all its units, so the unit's own are picked out.
std::string unit_of_package(const elf::ElfFile& package, Parts parts, unsigned version) {
  ByteCursor old_offsets{parts[".debug_str_offsets.dwo"]};
  const Bytes old_strings = bytes_of(package, ".debug_str.dwo");
  std::string offsets{as_text(old_offsets.take(version >= 5 ? 8 : 0))}, strings;
  while (old_offsets.remaining() >= 4 && strings.size() <= old_strings.size() * 2) {
    append_value(offsets, static_cast<uint32_t>(strings.size()));
    strings.append(ByteCursor{old_strings, old_offsets.read<uint32_t>()}.c_string()).push_back('\0');
  }
  parts[".debug_str_offsets.dwo"] = as_bytes(offsets);
  parts[".debug_str.dwo"] = as_bytes(strings);
  return std::string{as_text(elf::image_of_sections(package, {parts.begin(), parts.end()}).image())};
}

struct Skeleton {
  Dwarf_Half version = 0;
  uint8_t address_bytes = 0;
  uint64_t id = 0;
  Dwarf_Addr base_address = 0;
  Bytes addresses, ranges;  // from the unit's own first entry on
};

Skeleton read_skeleton(const elf::ElfFile& holder, Dwarf_Die die) {
  Skeleton skeleton;
  dwarf_cu_info(die.cu, &skeleton.version, nullptr, nullptr, nullptr, &skeleton.id, &skeleton.address_bytes,
                nullptr);
  dwarf_lowpc(&die, &skeleton.base_address);
  const auto from_base = [&](std::string_view section, unsigned attribute_name) {
    Dwarf_Attribute attribute;
    Dwarf_Word base = 0;
    dwarf_formudata(dwarf_attr(&die, attribute_name, &attribute), &base);
    return ByteCursor{bytes_of(holder, section), base}.rest();
  };
  skeleton.addresses =
      from_base(".debug_addr", skeleton.version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base);
  if (skeleton.version < 5) skeleton.ranges = from_base(".debug_ranges", DW_AT_GNU_ranges_base);
  return skeleton;
}

// One unit of one entry. With no attributes for them, its addresses and ranges start their sections.
elf::ElfFile skeleton_naming(const elf::ElfFile& holder, const Skeleton& skeleton, const std::string& path) {
  const bool is_standard = skeleton.version >= 5;
  std::string abbreviations, unit, info;
  for (const int number : {1, is_standard ? +DW_TAG_skeleton_unit : +DW_TAG_compile_unit, +DW_CHILDREN_no,
                           is_standard ? +DW_AT_dwo_name : +DW_AT_GNU_dwo_name, +DW_FORM_string,
                           +DW_AT_GNU_dwo_id, +DW_FORM_data8, +DW_AT_low_pc, +DW_FORM_addr, 0, 0, 0})
    append_varint(abbreviations, static_cast<uint64_t>(number));
  append_value(unit, skeleton.version);
  if (is_standard) append_value(unit, std::array<uint8_t, 2>{DW_UT_skeleton, skeleton.address_bytes});
  append_value(unit, uint32_t{0});
  is_standard ? append_value(unit, skeleton.id) : append_value(unit, skeleton.address_bytes);
  unit.append("\1").append(path).push_back('\0');
  append_value(unit, skeleton.id);
  append_value(unit, skeleton.base_address);
  if (skeleton.address_bytes == 4) unit.resize(unit.size() - 4);
  append_value(info, static_cast<uint32_t>(unit.size()));
  info += unit;
  return elf::image_of_sections(holder, {{".debug_info", as_bytes(info)},
                                         {".debug_abbrev", as_bytes(abbreviations)},
                                         {".debug_addr", skeleton.addresses},
                                         {".debug_ranges", skeleton.ranges}});
}

// libdw checks that the unit has the skeleton's id.
std::optional<Dwarf_Die> link_unit(const elf::ElfFile& holder, const Skeleton& skeleton, Bytes image,
                                   std::deque<DwarfHandle>& owners) {
  const UniqueFd file{::memfd_create("dwo", MFD_CLOEXEC)};
  if (::write(file.get(), image.data(), image.size()) != static_cast<ssize_t>(image.size()))
    return std::nullopt;
  Dwarf* dwarf =
      owners.emplace_back(skeleton_naming(holder, skeleton, formatted("/proc/self/fd/{}", file.get()))).get();
  Dwarf_CU* unit = nullptr;
  Dwarf_Die own, split{};
  if (dwarf_get_units(dwarf, nullptr, &unit, nullptr, nullptr, &own, &split) == 0 && split.addr != nullptr)
    return split;
  owners.pop_back();
  return std::nullopt;
}

}  // namespace

const std::optional<elf::ElfFile>& SplitDwarf::package() {
  std::call_once(looked_for_package_, [&] {
    for (const std::string& root : search_.roots) {
      for (const std::string& path : {path_, "/usr/lib/debug" + path_, formatted("/{}", base_name(path_))}) {
        if (!package_) package_ = open_split_file(root + path + ".dwp");
      }
    }
  });
  return package_;
}

// A relative build folder stands for one that is not recorded: the binary's own, one above it, or the
// current.
std::vector<std::string> SplitDwarf::places_of(Dwarf_Die skeleton) const {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr(&skeleton, DW_AT_dwo_name, &attribute));
  if (name == nullptr) name = dwarf_formstring(dwarf_attr(&skeleton, DW_AT_GNU_dwo_name, &attribute));
  if (name == nullptr) return {};
  const char* built_in = dwarf_formstring(dwarf_attr(&skeleton, DW_AT_comp_dir, &attribute));
  const std::string recorded =
      name[0] == '/' || built_in == nullptr ? name : formatted("{}/{}", built_in, name);
  std::vector<std::string> paths{recorded, folder_of(path_).append(base_name(name))};
  for (size_t slash = path_.rfind('/'); slash != std::string::npos && slash > 0;
       slash = path_.rfind('/', slash - 1)) {
    for (const std::string& tail : {recorded, std::string{name}}) {
      if (!tail.starts_with('/')) paths.push_back(path_.substr(0, slash + 1) + tail);
    }
  }
  std::vector<std::string> places;
  for (const std::string& root : search_.roots) {
    for (const std::string& path : paths) places.push_back(path.starts_with('/') ? root + path : path);
  }
  return places;
}

std::optional<Dwarf_Die> SplitDwarf::entries_of(Dwarf_Die die, std::deque<DwarfHandle>& owners) try {
  const Skeleton skeleton = read_skeleton(holder_, die);
  if (const Parts parts = package() ? parts_in_package(*package(), skeleton.id) : Parts{}; !parts.empty())
    return link_unit(holder_, skeleton, as_bytes(unit_of_package(*package(), parts, skeleton.version)),
                     owners);
  for (const std::string& place : places_of(die)) {
    const auto file = open_split_file(place);
    if (const auto entries = file ? link_unit(holder_, skeleton, file->image(), owners) : std::nullopt)
      return entries;
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace scorch::unwind
