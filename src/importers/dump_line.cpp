#include "dump_line.h"

#include <algorithm>

#include "scorch/base/numbers.h"
#include "text_pipeline.h"

namespace scorch::importers {
namespace {

// Python 3 prints a bytes object as b'name'.
std::string_view without_bytes_quotes(std::string_view text) {
  const bool is_quoted = text.size() > 2 && text.starts_with("b'") && text.ends_with('\'');
  return is_quoted ? text.substr(2, text.size() - 3) : text;
}

// Takes " (INSIDE)" off the end, given " (" and ')'.
std::optional<std::string_view> take_bracketed(std::string_view& text, std::string_view opening,
                                               char closing) {
  const size_t start = text.ends_with(closing) ? text.rfind(opening) : text.npos;
  if (start == text.npos) return std::nullopt;
  const std::string_view inside = text.substr(start + 2, text.size() - start - 3);
  text = without_trailing_blanks(text.substr(0, start));
  return inside;
}

std::string_view without_dump_offset(std::string_view symbol) {
  const size_t plus = symbol.rfind('+');
  return plus != symbol.npos && parse_decimal_or_hex(symbol.substr(plus + 1)) ? symbol.substr(0, plus)
                                                                              : symbol;
}

}  // namespace

std::optional<MapLine> parse_map_line(std::string_view line) {
  MapLine map;
  if (const size_t bracket = line.starts_with('@') ? line.find('[') : line.npos; bracket != line.npos) {
    map.opens = line.substr(0, bracket);
    if (map.opens->find_first_of(" ;:") != line.npos) return std::nullopt;
    line.remove_prefix(bracket + 1);
  } else if (!line.starts_with(',') && !line.starts_with("]:")) {
    return std::nullopt;
  }
  if (const size_t end = line.rfind("]: "); end != line.npos) {
    map.count = parse_integer<uint64_t>(trim(line.substr(end + 2)));
    if (!map.count) return std::nullopt;
    line = line.substr(0, end);
  } else if (!line.empty() && !line.ends_with(',')) {
    return std::nullopt;  // no stack follows, though a histogram may
  }
  map.keys = line;
  return map;
}

std::optional<TaskLine> parse_task_line(std::string_view line) {
  const bool has_dash = line.starts_with("- ");
  const auto digits = has_dash ? take_bracketed(line, " (", ')') : take_bracketed(line, " [", ']');
  const auto pid = digits ? parse_integer<int32_t>(*digits) : std::nullopt;
  if (!pid) return std::nullopt;
  return TaskLine{without_bytes_quotes(trim(line.substr(has_dash ? 1 : 0))), *pid};
}

DumpFrame parse_dump_frame(std::string_view line) {
  constexpr size_t kLeastAddressDigits = 6;
  DumpFrame frame;
  if (const size_t blank = line.find(' '); blank != line.npos && blank >= kLeastAddressDigits) {
    const std::string_view word = line.substr(0, blank);
    if (const auto address = parse_integer<uint64_t>(word.substr(word.starts_with("0x") ? 2 : 0), 16)) {
      frame.address = *address;
      line = without_leading_blanks(line.substr(blank));
    }
  }
  line = without_bytes_quotes(line);
  if (const size_t tick = line.find('`'); tick != line.npos) {
    frame.module = line.substr(0, tick);
    line.remove_prefix(tick + 1);
  } else if (line.find(" (/") != line.npos || line.find(" ([") != line.npos) {
    frame.module = take_bracketed(line, " (", ')').value_or("");
  } else if (line.find(" [clone ") == line.npos) {
    frame.module = take_bracketed(line, " [", ']').value_or("");
  }
  if (frame.module == "[unknown]" || frame.module == "unknown") frame.module = {};
  frame.is_marked_kernel = line.ends_with("_[k]");
  frame.symbol = without_dump_offset(line.substr(0, line.size() - (frame.is_marked_kernel ? 4 : 0)));
  const auto address = frame.symbol.starts_with("0x") ? parse_decimal_or_hex(frame.symbol) : std::nullopt;
  if (address) frame.address = *address;
  if (address || frame.symbol == "[unknown]") frame.symbol = {};
  return frame;
}

bool is_dump_banner(std::string_view line) {
  constexpr std::string_view kStarts[] = {"Attaching ", "Attached ", "Sampling at ",
                                          "Tracing ",   "Detaching", "dtrace: "};
  if (line.starts_with("^C") || line.ends_with("FUNCTION:NAME")) return true;
  if (std::any_of(std::begin(kStarts), std::end(kStarts),
                  [&](auto start) { return line.starts_with(start); }))
    return true;
  // DTrace's "CPU ID FUNCTION:NAME" for the probe that ended the run.
  const size_t probe = line.find_first_not_of("0123456789 ");
  return probe != line.npos && probe > 0 && line[probe - 1] == ' ' &&
         trim(line.substr(0, probe)).find(' ') != line.npos && line.find(':', probe) != line.npos;
}

bool is_dump_landmark(std::string_view line) {
  const std::string_view text = without_leading_blanks(line);
  if (const auto map = parse_map_line(text)) return map->opens || map->count;
  // perf's column of addresses is wider than any tool's indented count.
  constexpr size_t kWidestCount = 17;
  if (line.size() < kWidestCount && line.starts_with(' ') && parse_integer<uint64_t>(text)) return true;
  if (text.starts_with("- ")) return parse_task_line(text).has_value();
  // MODULE`SYMBOL is the first word of its line, and .NET's List`1 is not one.
  const size_t tick = text.find('`');
  return tick != text.npos && tick + 1 < text.size() && !is_digit(text[tick + 1]) &&
         text.find_first_of(" ;") > tick && !parse_real(text.substr(text.rfind(' ') + 1));
}

}  // namespace scorch::importers
