#pragma once

#include "scorch/runtimes/runtime.h"

namespace scorch::runtimes::jvm {

// Null unless the file is HotSpot's libjvm.
std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path);

}  // namespace scorch::runtimes::jvm
