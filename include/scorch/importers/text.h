#pragma once

#include <string>
#include <vector>

#include "scorch/base/byte_source.h"
#include "scorch/profile/profile.h"

namespace scorch::importers {

// A stack dump is what bpftrace, bcc and DTrace print: a frame a line, and a count under each stack.
enum class TextKind : uint8_t { Unknown, Folded, PerfScript, StackDump };

// Judges by the first lines.
TextKind text_kind(std::string_view start);

// Whether these first bytes have more NULs than a damaged text file would.
bool is_binary(std::string_view start);

// Throws Error, with the format's name and what to do, if these first bytes are of a format that is not read.
void refuse_foreign_format(std::string_view start);

// These read UTF-8 or ASCII, and add a warning that counts the lines they could not read.
// The source may be called from any thread, one at a time. They throw Error.
Profile read_folded(ByteSource& source, std::vector<std::string>& warnings);
Profile read_perf_script(ByteSource& source, std::vector<std::string>& warnings);
Profile read_stack_dump(ByteSource& source, std::vector<std::string>& warnings);

}  // namespace scorch::importers
