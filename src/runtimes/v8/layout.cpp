#include "layout.h"

#include <absl/container/flat_hash_map.h>

#include "scorch/base/byte_cursor.h"
#include "scorch/base/format.h"
#include "scorch/elf/symbol_lookup.h"

namespace scorch::runtimes::v8 {
namespace {

// A variable in .bss has no bytes in the file, and is 0.
uint32_t number_at(const elf::ElfFile& file, elf::ImageAddr address) {
  const Bytes bytes = file.bytes_at(address);
  return bytes.size() >= 4 ? ByteCursor{bytes}.read<uint32_t>() : 0;
}

// The variable is private, but distributions strip only the full table and still export its accessor, which
// is one load.
std::optional<elf::ImageAddr> find_variable(const elf::ElfFile& file, std::string_view name,
                                            std::string_view accessor, std::string_view load) {
  if (const auto function = elf::find_symbol(file, accessor)) {
    const std::string_view code = as_text(file.bytes_at(function->address)).substr(0, 16);
    if (const size_t at = code.find(load); at <= 4 && code.size() == 16) {
      const size_t end = at + load.size() + 4;
      return elf::ImageAddr{elf::raw(function->address) + end +
                            ByteCursor{as_bytes(code), end - 4}.read<int32_t>()};
    }
  }
  for (const elf::NamedSymbol& symbol : elf::symbols_starting(file, name)) return symbol.address;
  return std::nullopt;
}

std::optional<Layout> read_layout(const elf::ElfFile& file, const Layout::Offsets& offsets) {
  absl::flat_hash_map<std::string_view, uint32_t> constants;
  for (const elf::NamedSymbol& symbol : elf::symbols_starting(file, "v8dbg_"))
    constants[symbol.name.substr(6)] = number_at(file, symbol.address);
  bool complete = true;
  const auto constant = [&](std::string_view name) {
    complete = complete && constants.contains(name);
    return constants[name];
  };
  const bool has_streams = offsets.code_start != 0;
  Layout layout{
      .offsets = offsets,
      .function_shared = constant("class_JSFunction__shared__SharedFunctionInfo"),
      .bytecode_data = constant("class_BytecodeArray__data__uintptr_t"),
      .instructions_header = has_streams ? 0 : constant("class_Code__instruction_start__uintptr_t"),
      .baseline_kind = constant("CodeKindBaseline"),
      .wasm_frame = constant("frametype_WasmFrame"),
      .code = constant("type_Code__CODE_TYPE"),
      .instructions =
          constant(has_streams ? "type_InstructionStream__INSTRUCTION_STREAM_TYPE" : "type_Code__CODE_TYPE"),
      .bytecode = constant("type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
      .interpreter_data = constant("type_InterpreterData__INTERPRETER_DATA_TYPE"),
      .shared = constant("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
      .scope = constant("type_ScopeInfo__SCOPE_INFO_TYPE"),
      .script = constant("type_Script__SCRIPT_TYPE"),
  };
  if (constant("TaggedSize") != 8 || !complete) return std::nullopt;
  if (const auto sizes = elf::find_symbol(file, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE")) {
    const std::string_view bytes =
        as_text(file.bytes_at(sizes->address)).substr(0, std::min<uint64_t>(sizes->size, 768));
    layout.bytecode_sizes.assign(bytes.begin(), bytes.end());
  }
  return layout;
}

}  // namespace

std::optional<Edition> find_edition(const elf::ElfFile& file) {
  // The test spares other programs a search of their symbols.
  const elf::Section* names = file.section(".dynstr");
  constexpr std::string_view kMajor = "_ZN2v88internal7Version6major_E";
  if (names == nullptr || as_text(names->bytes).find("7Version6major_E") == std::string_view::npos)
    return std::nullopt;
  const auto major_symbol = elf::find_symbol(file, kMajor);
  const auto minor_symbol = elf::find_symbol(file, "_ZN2v88internal7Version6minor_E");
  if (!major_symbol || !minor_symbol) return std::nullopt;
  const uint32_t major = number_at(file, major_symbol->address),
                 minor = number_at(file, minor_symbol->address);

  Edition edition{.version = formatted("{}.{}", major, minor)};
  const auto start = find_variable(file, "_ZN2v88internal12_GLOBAL__N_127current_embedded_blob_code_E",
                                   "_ZN2v88internal7Isolate23CurrentEmbeddedBlobCodeEv", "\x48\x8b\x05");
  const auto size = find_variable(file, "_ZN2v88internal12_GLOBAL__N_132current_embedded_blob_code_size_E",
                                  "_ZN2v88internal7Isolate27CurrentEmbeddedBlobCodeSizeEv", "\x8b\x05");
  if (!start || !size || file.arch() != Arch::X86_64) return edition;
  edition.builtins_start = *start;
  edition.builtins_size = *size;
  for (const Layout::Offsets& offsets : kKnownOffsets)
    if (offsets.major == major && offsets.minor == minor) edition.layout = read_layout(file, offsets);
  return edition;
}

}  // namespace scorch::runtimes::v8
