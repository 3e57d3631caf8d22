#pragma once

#include <string>

// What may be lost when a file is written. Each of these throws UsageError if it may not.
namespace scorch::pipeline {

// True for a profile, a capture or a perf.data, for an empty file, and for anything but a file or a disk.
bool holds_only_a_recording(const std::string& path);

// Before a recording takes the place of what is at `path`.
void check_replaceable_by_recording(const std::string& path);
// Before a table, a picture or an export does. Those may be any text, so only what could never have been
// one is refused: a recording, a program, source code or a disk.
void check_replaceable_by_text(const std::string& path);

}  // namespace scorch::pipeline
