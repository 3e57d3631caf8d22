#pragma once

#include "scorch/runtimes/runtime.h"

namespace scorch::runtimes::go {

// Null unless the file holds Go's runtime, for x86-64.
std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path);

}  // namespace scorch::runtimes::go
