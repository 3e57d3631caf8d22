#include "script_line.h"

#include <algorithm>

#include "scorch/base/clock.h"
#include "scorch/base/text.h"
#include "text_pipeline.h"

namespace scorch::importers {
namespace {

// perf aligns these columns to the right, after a blank.
constexpr size_t kAddressWidth = 16, kPeriodWidth = 10;

bool is_hex_digit(char c) { return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f'); }
bool is_hex(std::string_view word) {
  return !word.empty() && std::all_of(word.begin(), word.end(), is_hex_digit);
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, std::find_if(text.begin(), text.end(), is_blank) - text.begin());
}
std::string_view last_word(std::string_view text) {
  return text.substr(std::find_if(text.rbegin(), text.rend(), is_blank).base() - text.begin());
}
std::string_view after_word(std::string_view text, std::string_view word) {
  return without_leading_blanks(text.substr(word.size()));
}
std::string_view before_word(std::string_view text, std::string_view word) {
  return without_trailing_blanks(text.substr(0, text.size() - word.size()));
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

// "SECONDS.FRACTION", in micro- or nanoseconds.
std::optional<uint64_t> parse_time(std::string_view word) {
  const size_t point = word.find('.');
  if (point == word.npos) return std::nullopt;
  const std::string_view digits = word.substr(point + 1);
  const auto seconds = parse_integer<uint64_t>(word.substr(0, point));
  auto fraction = parse_integer<uint64_t>(digits);
  if (!seconds || !fraction || digits.size() < 3 || digits.size() > 9) return std::nullopt;
  for (size_t place = digits.size(); place < 9; ++place) *fraction *= 10;
  return *seconds * kNsPerSecond + *fraction;
}

bool parse_task(std::string_view word, HeaderLine& header) {
  const size_t slash = word.find('/');
  const auto pid = slash == word.npos ? -1 : parse_integer<int32_t>(word.substr(0, slash));
  const auto tid = parse_integer<int32_t>(word.substr(slash + 1));
  if (!pid || !tid) return false;
  header.pid = *pid;
  header.tid = *tid;
  return true;
}

bool parse_cpu(std::string_view word, HeaderLine& header) {
  if (word.size() < 3 || word.front() != '[' || word.back() != ']') return false;
  const auto cpu = parse_integer<int32_t>(word.substr(1, word.size() - 2));
  if (cpu) header.cpu = static_cast<uint16_t>(std::min<uint32_t>(*cpu, UINT16_MAX));
  return cpu.has_value();
}

bool is_made_of(std::string_view word, std::string_view characters) {
  return !word.empty() && word.find_first_not_of(characters) == word.npos;
}

// A thread's name may hold anything, so the columns before the time are read from the right.
void parse_leading_columns(std::string_view text, HeaderLine& header) {
  const auto take_if = [&text](auto&& accepts) {
    const std::string_view word = last_word(text);
    const bool accepted = accepts(word);
    if (accepted) text = before_word(text, word);
    return accepted;
  };
  const auto cpu = [&](std::string_view word) { return parse_cpu(word, header); };
  const auto task = [&](std::string_view word) { return parse_task(word, header); };
  const auto take_ids = [&] {
    const bool has_cpu = take_if(cpu);
    return take_if(task) || has_cpu;
  };
  if (!take_ids()) {
    const std::string_view whole = text;
    // The time of day and its date, and the letters of the misc column.
    if (take_if([](auto word) { return is_made_of(word, "0123456789:."); }))
      take_if([](auto word) { return is_made_of(word, "0123456789-"); });
    take_if([](auto word) { return is_made_of(word, "KUHGgMESp"); });
    if (!take_ids()) text = whole;
  }
  header.comm = text;
}

void parse_trailing_columns(std::string_view text, HeaderLine& header) {
  header.rest = text;
  text = without_leading_blanks(text);
  std::string_view word = first_word(text);
  if (const auto number = parse_integer<uint64_t>(word)) {
    // Unless an event or an address comes next, this is an address that happens to have no letter.
    const std::string_view following = after_word(text, word);
    const std::string_view next = first_word(following);
    const bool is_aligned_as_period = header.rest.size() - text.size() + word.size() < kAddressWidth;
    if (!next.ends_with(':') && !is_aligned_as_period) return;
    header.period = number;
    header.rest = text.substr(word.size());
    text = following;
    word = next;
  }
  if (!word.ends_with(':') || word.starts_with("PERF_RECORD_")) return;
  header.event = word.substr(0, word.size() - 1);
  header.rest = text.substr(word.size());
}

// The first colon that ends a word other than a number.
size_t event_end(std::string_view line) {
  size_t colon = line.find(':');
  for (; colon != line.npos; colon = line.find(':', colon + 1)) {
    const bool ends_word = colon + 1 == line.size() || is_blank(line[colon + 1]);
    if (ends_word && !is_made_of(last_word(line.substr(0, colon)), "0123456789.")) break;
  }
  return colon;
}

// Instruction bytes and registers, which follow the frame or have a line of their own.
std::string_view without_machine_state(std::string_view text) {
  if (text.ends_with(')')) return text;
  for (const std::string_view label : {" ilen: ", " insn: ", " ABI:"})
    text = text.substr(0, text.find(label));
  return without_trailing_blanks(text);
}

// Both a symbol and a path may hold brackets, but a path starts with a slash or a square one.
size_t module_start(std::string_view text) {
  if (!text.ends_with(')')) return text.npos;
  size_t depth = 0;
  for (size_t i = text.size(); i-- > 0;) {
    depth += text[i] == ')';
    if (text[i] != '(' || --depth > 0) continue;
    if (i == 0 || is_blank(text[i - 1])) return i;
    break;
  }
  const size_t path = text.rfind(" (/");
  return path == text.npos ? path : path + 1;
}

std::string_view without_offset(std::string_view text) {
  size_t digits = text.size();
  while (digits > 0 && is_hex_digit(text[digits - 1])) --digits;
  std::string_view name = text.substr(0, digits);
  return remove_suffix(name, "+0x") ? name : text;
}

}  // namespace

// Runs once a sample; flattened, its many small parsers are specialised for base 10.
[[gnu::flatten]] std::optional<HeaderLine> parse_timed_header(std::string_view line) {
  line = without_leading_blanks(line);
  for (size_t colon = line.find(':'); colon != line.npos; colon = line.find(':', colon + 1)) {
    if (colon + 1 < line.size() && !is_blank(line[colon + 1])) continue;
    const std::string_view before = line.substr(0, colon);
    const std::string_view word = last_word(before);
    HeaderLine header{.time_ns = parse_time(word)};
    if (!header.time_ns) continue;
    parse_leading_columns(before_word(before, word), header);
    parse_trailing_columns(line.substr(colon + 1), header);
    return header;
  }
  return std::nullopt;
}

std::optional<HeaderLine> parse_untimed_header(std::string_view line) {
  HeaderLine header;
  std::string_view columns = without_leading_blanks(line);
  if (const size_t colon = event_end(columns); colon != columns.npos) {
    header.rest = columns.substr(colon + 1);
    header.event = last_word(columns.substr(0, colon));
    columns = before_word(columns.substr(0, colon), header.event);
  } else if (const std::string_view frame = sampled_frame_text(columns); frame.data() != columns.data()) {
    header.rest = frame;
    columns = without_trailing_blanks(columns.substr(0, frame.data() - columns.data()));
  }
  // Only its width tells a period from a thread id.
  const std::string_view word = last_word(columns);
  const std::string_view others = before_word(columns, word);
  const size_t width =
      others.empty() ? columns.data() + columns.size() - line.data() : columns.size() - others.size() - 1;
  if (width >= kPeriodWidth && (header.period = parse_integer<uint64_t>(word))) columns = others;
  parse_leading_columns(columns, header);
  // A name alone is at most as long as the kernel's.
  constexpr size_t kMaxCommBytes = 15;
  if (header.tid == -1 && header.comm.size() > kMaxCommBytes) return std::nullopt;
  return header;
}

std::optional<FrameLine> parse_frame_line(std::string_view line) {
  std::string_view text = without_leading_blanks(line);
  const std::string_view digits = first_word(text);
  const auto address = parse_integer<uint64_t>(digits, 16);
  if (!address) return std::nullopt;
  const bool is_laid_out =
      line.starts_with('\t') || line.size() - text.size() + digits.size() > kAddressWidth;
  FrameLine frame{.address = *address};
  text = after_word(text, digits);
  frame.inlined = remove_suffix(text, " (inlined)");
  const size_t start = module_start(text);
  if (start != text.npos) {
    frame.module = without_offset(text.substr(start + 1, text.size() - start - 2));
    text = without_trailing_blanks(text.substr(0, start));
  }
  if (!is_laid_out && !frame.inlined && !frame.module.starts_with('/') && !frame.module.starts_with('['))
    return std::nullopt;
  frame.symbol = without_offset(text);
  return frame;
}

std::optional<SourceLine> parse_source_line(std::string_view line) {
  if (line.empty() || !is_blank(line.front())) return std::nullopt;
  SourceLine source;
  line = without_leading_blanks(line);
  source.inlined = remove_suffix(line, " (inlined)");
  if (const size_t colon = line.rfind(':'); colon != line.npos) {
    const std::string_view number = line.substr(colon + 1);
    if (const auto parsed = parse_integer<uint32_t>(number); parsed || number == "?") {
      source.line = parsed.value_or(0);
      if (line.substr(0, colon) != "??") source.file = line.substr(0, colon);
      return source;
    }
  }
  // Without debug information: MODULE[ADDRESS] or SYMBOL+OFFSET.
  const size_t mark = line.find_last_of("[+");
  remove_suffix(line, "]");
  if (mark != line.npos && is_hex(line.substr(std::min(mark + 1, line.size())))) return source;
  return std::nullopt;
}

bool has_columns_before_address(std::string_view line) {
  if (line.starts_with('\t')) return false;
  const auto columns = static_cast<size_t>(sampled_frame_text(line).data() - line.data());
  return !without_leading_blanks(line.substr(0, columns)).empty();
}

bool ends_in_address_column(std::string_view line) {
  const std::string_view word = last_word(line), columns = before_word(line, word);
  // The column before it ends in a blank of its own.
  return line.size() - columns.size() == kAddressWidth + 2 && is_hex(word) && line.find(';') == line.npos &&
         line.starts_with(' ');
}

bool is_frame_of_its_own(std::string_view line) {
  return line.starts_with(' ') &&
         std::min(line.find(' ', line.find_first_not_of(' ')), line.size()) == kAddressWidth + 1;
}

bool is_extra_detail(std::string_view line) {
  return line.starts_with("PERF_RECORD_") || line.starts_with('|') || without_machine_state(line).empty();
}

std::string_view sampled_frame_text(std::string_view rest) {
  rest = without_machine_state(rest);
  // A payload or a data address may come first, so this is the last number that fills an address column.
  std::string_view text = rest.substr(0, module_start(rest));
  for (text = without_trailing_blanks(text); !text.empty();) {
    const std::string_view word = last_word(text);
    const std::string_view earlier = before_word(text, word);
    if (text.size() - earlier.size() > kAddressWidth && is_hex(word))
      return rest.substr(text.size() - kAddressWidth - 1);
    text = earlier;
  }
  return rest;
}

size_t find_perf_message(std::string_view line) {
  constexpr std::pair<std::string_view, std::string_view> kStartsAndEnds[] = {
      {"Warning:", "Warning:"},
      {"Error:", "Error:"},
      {"Failed to open ", "continuing without symbols"},
      {"no symbols found in ", "maybe install a debug package?"},
      {"addr2line", "could not read first record"},
      {"[ perf record: ", " ]"}};
  for (const auto& [start, end] : kStartsAndEnds)
    if (line.ends_with(end)) return line.rfind(start);
  return line.npos;
}

}  // namespace scorch::importers
