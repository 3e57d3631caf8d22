#pragma once

// Images that are slow to make, kept on disk for later runs. Each user has a cache of their own. A fault in
// it costs only time.

#include "scorch/elf/elf_file.h"

namespace scorch::elf {

std::optional<ElfFile> find_cached_image(const std::string& name);
// The images stored longest ago make room for it.
void cache_image(const std::string& name, const ElfFile& image);

}  // namespace scorch::elf
