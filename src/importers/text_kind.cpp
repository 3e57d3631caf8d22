#include "folded_line.h"
#include "scorch/base/text.h"
#include "scorch/importers/text.h"
#include "script_line.h"
#include "text_pipeline.h"

namespace scorch::importers {

namespace {

// These hold lines that would pass for folded stacks.
bool is_binary_json_or_xml(std::string_view start) {
  if (start.substr(0, start.find('\n', 256)).find('\0') != start.npos) return true;
  start = trim(start);
  if (start.starts_with('{') || start.starts_with('[')) {
    const std::string_view inside = trim(start.substr(1));
    return inside.starts_with('"') || inside.starts_with('{');
  }
  return start.starts_with("<?xml") || start.starts_with("<svg ") || start.starts_with("<!DOCTYPE");
}

}  // namespace

TextKind text_kind(std::string_view start) {
  constexpr size_t kLinesToJudge = 100;
  start = without_byte_order_mark(start);
  if (is_binary_json_or_xml(start)) return TextKind::Unknown;

  const char line_end = start.find('\n') == start.npos ? '\r' : '\n';
  size_t script_lines = 0, folded_lines = 0;
  while (!start.empty() && script_lines + folded_lines < kLinesToJudge) {
    const std::string_view whole = start.substr(0, start.find(line_end));
    start.remove_prefix(std::min(whole.size() + 1, start.size()));
    const std::optional<std::string> plain = without_copying_marks(whole);
    const std::string_view line = without_trailing_blanks(plain ? *plain : whole);
    const auto folded = parse_folded_line(line);
    if (line.starts_with("# ========") || parse_timed_header(line))
      ++script_lines;
    else if (folded && !folded->stack.empty())
      ++folded_lines;
    else if (parse_frame_line(sampled_frame_text(line)))
      ++script_lines;
  }
  if (script_lines + folded_lines == 0) return TextKind::Unknown;
  return script_lines >= folded_lines ? TextKind::PerfScript : TextKind::Folded;
}

}  // namespace scorch::importers
