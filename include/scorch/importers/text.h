#pragma once

#include <string>
#include <vector>

#include "scorch/base/byte_source.h"
#include "scorch/profile/profile.h"

namespace scorch::importers {

enum class TextKind : uint8_t { Unknown, Folded, PerfScript };

// Judges by the first lines.
TextKind text_kind(std::string_view start);

// Both read UTF-8 or ASCII on every core, and add a warning that counts the lines they could not read.
// The source may be called from any thread, one at a time. They throw Error.
Profile read_folded(ByteSource& source, std::vector<std::string>& warnings);
Profile read_perf_script(ByteSource& source, std::vector<std::string>& warnings);

}  // namespace scorch::importers
