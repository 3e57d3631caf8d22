#include <algorithm>
#include <array>

#include "dump_line.h"
#include "folded_line.h"
#include "scorch/base/text.h"
#include "scorch/importers/text.h"
#include "script_line.h"
#include "text_pipeline.h"

namespace scorch::importers {

namespace {

// These hold lines that would pass for folded stacks.
bool is_json_or_xml(std::string_view start) {
  start = trim(start);
  if (start.starts_with('{') || start.starts_with('[')) {
    const std::string_view inside = trim(start.substr(1));
    return inside.starts_with('"') || inside.starts_with('{');
  }
  return start.starts_with("<?xml") || start.starts_with("<svg ") || start.starts_with("<!DOCTYPE");
}

TextKind kind_of_line(std::string_view line) {
  if (line.starts_with("# ========") || parse_timed_header(line)) return TextKind::PerfScript;
  if (is_dump_landmark(line)) return TextKind::StackDump;
  const auto folded = parse_folded_line(line);
  if (folded && !folded->stack.empty() && !ends_in_address_column(line)) return TextKind::Folded;
  return parse_frame_line(sampled_frame_text(line)) ? TextKind::PerfScript : TextKind::Unknown;
}

}  // namespace

bool is_binary(std::string_view start) {
  // A crash or a careless copy leaves a run of NULs here and there. Binary formats have them all over.
  constexpr size_t kBytesToJudge = 4096, kMostRuns = 2;
  start = start.substr(0, kBytesToJudge);
  size_t runs = 0;
  for (size_t at = start.find('\0'); at != start.npos;
       at = start.find('\0', start.find_first_not_of('\0', at)))
    ++runs;
  return runs > kMostRuns;
}

TextKind text_kind(std::string_view start) {
  constexpr size_t kLinesToJudge = 100;
  start = without_byte_order_mark(start);
  if (is_binary(start) || is_json_or_xml(start)) return TextKind::Unknown;

  const char line_end = start.find('\n') == start.npos ? '\r' : '\n';
  std::array<size_t, index_of(TextKind::StackDump) + 1> votes{};
  for (size_t judged = 0; !start.empty() && judged < kLinesToJudge;) {
    const std::string_view whole = start.substr(0, start.find(line_end));
    start.remove_prefix(std::min(whole.size() + 1, start.size()));
    std::string line = without_copying_marks(whole).value_or(std::string(whole));
    std::erase(line, '\0');
    const TextKind kind = kind_of_line(without_trailing_blanks(line));
    ++votes[index_of(kind)];
    judged += kind != TextKind::Unknown;
  }
  const size_t folded = votes[index_of(TextKind::Folded)], script = votes[index_of(TextKind::PerfScript)];
  // A dump's frames may look like perf's, but only a dump has its landmarks.
  if (const size_t dump = votes[index_of(TextKind::StackDump)]; dump > 0 && dump >= folded)
    return TextKind::StackDump;
  if (script + folded == 0) return TextKind::Unknown;
  return script >= folded ? TextKind::PerfScript : TextKind::Folded;
}

}  // namespace scorch::importers
