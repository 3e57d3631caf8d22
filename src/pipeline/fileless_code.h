#pragma once

#include <memory>

#include "scorch/capture/records.h"

// What a running process can tell of a mapping whose path leads to no binary.
namespace scorch::pipeline {

// Whether it holds no ELF file's code: a JIT's, in shared memory or a scratch file. False if that is not
// known.
bool is_generated_code(const capture::Mapping& mapping);

// Paths that lead to the process's open memfds of that name.
std::vector<std::string> open_memfds(const capture::Mapping& mapping);

// The binary as far as it was loaded: its code, its unwind tables and its exported symbols. Null on failure.
std::shared_ptr<const MappedFile> binary_from_memory(const capture::Mapping& mapping);

}  // namespace scorch::pipeline
