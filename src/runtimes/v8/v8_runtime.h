#pragma once

#include "scorch/runtimes/runtime.h"

namespace scorch::runtimes::v8 {

std::shared_ptr<const Build> recognise(const elf::ElfFile& file, std::string_view path);

}  // namespace scorch::runtimes::v8
