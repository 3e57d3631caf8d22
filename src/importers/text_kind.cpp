#include "folded_line.h"
#include "scorch/importers/text.h"
#include "script_line.h"
#include "text_pipeline.h"

namespace scorch::importers {

TextKind text_kind(std::string_view start) {
  constexpr size_t kLinesToJudge = 100;
  // Binary data, JSON and XML hold lines that would pass.
  if (start.substr(0, start.find('\n', 256)).find('\0') != start.npos) return TextKind::Unknown;
  for (const std::string_view other : {"{\"", "{\n", "{\r", "<?xml", "<svg ", "<!DOCTYPE"})
    if (start.starts_with(other)) return TextKind::Unknown;
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);

  size_t script_lines = 0, folded_lines = 0;
  while (!start.empty() && script_lines + folded_lines < kLinesToJudge) {
    const std::string_view whole = start.substr(0, start.find_first_of("\r\n"));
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
