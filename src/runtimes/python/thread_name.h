#pragma once

#include <functional>
#include <optional>
#include <string>

#include "layouts.h"

namespace scorch::runtimes::python {

using ReadMemory = std::function<bool(void* to, size_t size, uint64_t address)>;

// The name in a threading.Thread. It is read while the program runs, so the object counts only if it says
// that it is the thread with `own_tid`.
std::optional<std::string> thread_name(const Version& version, const ReadMemory& read, uint64_t object,
                                       uint64_t own_tid);

}  // namespace scorch::runtimes::python
