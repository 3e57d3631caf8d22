#pragma once

#include <optional>
#include <string>
#include <vector>

#include "maglev.h"
#include "scorch/elf/elf_file.h"

namespace scorch::runtimes::v8 {

// Where one version of V8 keeps things, on x86-64 with whole pointers, as Node builds it.
struct Layout {
  // Node's v8dbg_ symbols lack these, or are wrong about them, in at least one version.
  struct Offsets {
    uint32_t major, minor;
    uint32_t code_data, code_positions, code_start, code_size,
        code_flags;  // no code_start: it follows the header
    uint32_t bytecode_positions;
    uint32_t shared_name, shared_script;
    uint32_t literals_index, shared_index, inlinings_index;  // in the deoptimisation data
    bool scope_starts_with_position;
    maglev::Format maglev;  // empty where Node is built without it
  };
  Offsets offsets{};

  uint32_t function_shared = 0, bytecode_data = 0, instructions_header = 0;
  uint32_t baseline_kind = 0;
  uint32_t wasm_frame = 0;
  // Instance types. Instructions are in a Code before V8 11, and then in an InstructionStream.
  uint32_t code = 0, instructions = 0, bytecode = 0, interpreter_data = 0, shared = 0, scope = 0, script = 0;

  // The length of each bytecode with single, double and quadruple operands. Empty if the file does not say.
  std::vector<uint8_t> bytecode_sizes;
};

// clang-format off
inline constexpr Layout::Offsets kKnownOffsets[] = {
    // V8   code                 bytecode shared  indexes
    {10, 2, 16, 24,  0, 40, 48,  32,      16, 32, 2, 6, 7, false},  // Node 18
    {11, 3, 16, 24, 40, 56, 48,  32,      16, 32, 2, 6, 7, false},  // Node 20
    {12, 4,  8, 16, 40, 52, 48,  24,      16, 32, 2, 6, 7, false,   // Node 22
     {0, "5333213432103311111111111111111101111121"}},
    {13, 6,  8, 16, 40, 56, 52,  24,      24, 40, 3, 7, 8, true,    // Node 24
     {4, "643321343331003311101111111111111111101111121"}},
};
// clang-format on

struct Edition {
  std::string version;
  std::optional<Layout> layout;  // empty for a version that is not known
  // The variables that say where the built-in routines are, and how long, once V8 has started.
  elf::ImageAddr builtins_start{}, builtins_size{};
};

// Empty unless the file holds V8.
std::optional<Edition> find_edition(const elf::ElfFile& file);

}  // namespace scorch::runtimes::v8
