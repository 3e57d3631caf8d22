#pragma once

#include <string>
#include <vector>

// What is refused of an output path before any work is done. All throw UsageError.
namespace scorch::cli {

// For a profile. It may replace only a profile that is no input: a capture or a perf.data holds what no
// profile does.
void check_profile_output(const std::vector<std::string>& inputs, const std::string& output);
// For an export. It may not replace an input, a recording, a program or source code.
void check_export_output(const std::vector<std::string>& inputs, const std::string& output);
// For an SVG. Nor may its name promise another kind of picture.
void check_picture_output(const std::vector<std::string>& inputs, const std::string& output);

}  // namespace scorch::cli
