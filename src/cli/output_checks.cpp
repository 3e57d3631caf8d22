#include "output_checks.h"

#include "scorch/base/error.h"
#include "scorch/base/same_file.h"
#include "scorch/base/text.h"
#include "scorch/load/load.h"
#include "scorch/pipeline/replacing.h"

namespace scorch::cli {
namespace {

void refuse_destroying_input(const std::vector<std::string>& inputs, const std::string& output) {
  for (const std::string& input : inputs) {
    if (is_same_file(input, output)) {
      throw UsageError(formatted(
          "{} is the input, and writing there would destroy it\nchoose another name with -o", output));
    }
  }
}

}  // namespace

void check_profile_output(const std::vector<std::string>& inputs, const std::string& output) {
  if (output == "-" && ::isatty(STDOUT_FILENO) != 0)
    throw UsageError("a profile is binary, so it is not written to a terminal\nname a file with -o");
  refuse_destroying_input(inputs, output);
  pipeline::check_replaceable_by_recording(output);
  if (binary_file_kind(output) != InputKind::Profile) pipeline::check_replaceable_by_text(output);
}

void check_export_output(const std::vector<std::string>& inputs, const std::string& output) {
  refuse_destroying_input(inputs, output);
  pipeline::check_replaceable_by_text(output);
}

void check_picture_output(const std::vector<std::string>& inputs, const std::string& output) {
  for (const std::string_view ending : {".png", ".jpg", ".jpeg", ".gif", ".pdf"}) {
    if (lower_case(output).ends_with(ending)) {
      throw UsageError(
          formatted("a flame graph is an SVG, and {} would not open\nend the name in .svg", output));
    }
  }
  check_export_output(inputs, output);
}

}  // namespace scorch::cli
