#pragma once

#include <optional>
#include <string>

#include "scorch/elf/elf_file.h"
#include "scorch/runtimes/python/walk_state.h"

namespace scorch::runtimes::python {

// CPython, as a program or library holds it. All of this comes from the file, so it is known before the
// interpreter has started.
struct Edition {
  uint32_t minor_version = 0;  // 0 if it cannot be told
  bool free_threaded = false;
  elf::ImageAddr runtime{};
  std::optional<python_layout> layout;  // empty if its frames cannot be read
};

// Empty, and quickly so, unless the file holds an interpreter.
std::optional<Edition> find_edition(const elf::ElfFile& file);

}  // namespace scorch::runtimes::python
