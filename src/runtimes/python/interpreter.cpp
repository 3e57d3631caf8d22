#include "interpreter.h"

#include <algorithm>
#include <array>
#include <bit>

#include "layouts.h"
#include "scorch/base/byte_cursor.h"
#include "scorch/elf/symbol_lookup.h"

namespace scorch::runtimes::python {
namespace {

using LayoutFields = std::array<uint16_t, sizeof(python_layout) / sizeof(uint16_t)>;

uint64_t word_in(Bytes bytes, uint64_t offset) {
  return offset + 8 <= bytes.size() ? ByteCursor{bytes, offset}.read<uint64_t>() : UINT64_MAX;
}

uint32_t minor_of(uint64_t version_hex) { return version_hex >> 24 == 3 ? (version_hex >> 16) & 0xff : 0; }

// Before 3.11 the version is not in any variable, but each release exports something new.
uint32_t minor_by_symbols(const elf::ElfFile& file) {
  if (const auto version = elf::find_symbol(file, "Py_Version"))
    return minor_of(word_in(file.bytes_at(version->address), 0));
  if (elf::find_symbol(file, "Py_NewRef")) return 10;
  if (elf::find_symbol(file, "Py_GenericAlias")) return 9;
  return elf::find_symbol(file, "PyCode_NewWithPosOnlyArgs") ? 8 : 0;
}

// A later version has a chance only if it keeps the table's order, which this tells from the values.
bool is_plausible(const python_layout& layout) {
  const auto distinct_below = [](std::initializer_list<uint16_t> fields, uint16_t end) {
    return end < PYTHON_MAX_STRUCT - 8 && std::ranges::all_of(fields, [&](uint16_t field) {
             return field < end && std::ranges::count(fields, field) == 1;
           });
  };
  const python_layout& l = layout;
  return distinct_below({l.thread_next, l.thread_frame}, l.thread_id) &&
         distinct_below({l.frame_previous, l.frame_code, l.frame_instruction, l.frame_entry},
                        l.frame_locals) &&
         distinct_below({l.object_type, l.code_name, l.code_file, l.code_first_line, l.code_lines},
                        l.code_size) &&
         distinct_below({l.object_type, l.text_length, l.text_state}, l.text_ascii_data) &&
         distinct_below({l.object_type, l.bytes_size}, l.bytes_data);
}

std::optional<python_layout> from_debug_offsets(const Version& version, Bytes offsets) {
  auto fields = std::bit_cast<LayoutFields>(version.layout);
  const auto places = std::bit_cast<LayoutFields>(version.debug_offsets);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (places[i] == 0) continue;
    if (word_in(offsets, places[i]) > UINT16_MAX) return std::nullopt;
    fields[i] = static_cast<uint16_t>(word_in(offsets, places[i]));
  }
  const auto layout = std::bit_cast<python_layout>(fields);
  return is_plausible(layout) ? std::optional{layout} : std::nullopt;
}

// Options such as --with-trace-refs move the fields of every object.
bool fits_code_type(const elf::ElfFile& file, const python_layout& layout) {
  const auto type = elf::find_symbol(file, "PyCode_Type");
  return !type || word_in(file.bytes_at(type->address), layout.type_size) == layout.code_size;
}

std::optional<elf::ImageAddr> find_runtime(const elf::ElfFile& file) {
  if (const elf::Section* own = file.section(".PyRuntime")) return elf::ImageAddr{own->address};
  // The test spares other programs a search of their symbols.
  const elf::Section* names = file.section(".dynstr");
  if (names == nullptr || as_text(names->bytes).find("Py_GetVersion") == std::string_view::npos)
    return std::nullopt;
  if (!elf::find_symbol(file, "Py_GetVersion")) return std::nullopt;
  return elf::find_symbol(file, "_PyRuntime").value_or(elf::NamedSymbol{}).address;
}

}  // namespace

const Version* version_for(uint32_t minor, bool free_threaded) {
  const Version* nearest = nullptr;
  for (const Version& version : kVersions)
    if (version.minor <= minor && version.free_threaded == free_threaded) nearest = &version;
  return nearest;
}

std::optional<Edition> find_edition(const elf::ElfFile& file) {
  const auto runtime = find_runtime(file);
  if (!runtime) return std::nullopt;
  Edition edition{.runtime = *runtime};
  const Bytes offsets = file.bytes_at(*runtime);
  const bool has_offsets = as_text(offsets).starts_with("xdebugpy");
  edition.minor_version = has_offsets ? minor_of(word_in(offsets, 8)) : minor_by_symbols(file);
  edition.free_threaded = has_offsets && word_in(offsets, 16) != 0;

  const Version* version = version_for(edition.minor_version, edition.free_threaded);
  if (version == nullptr || file.arch() == Arch::Other || has_offsets != (version->minor >= 13))
    return edition;
  edition.layout = has_offsets ? from_debug_offsets(*version, offsets) : version->layout;
  if (edition.layout && !fits_code_type(file, *edition.layout)) edition.layout.reset();
  return edition;
}

}  // namespace scorch::runtimes::python
