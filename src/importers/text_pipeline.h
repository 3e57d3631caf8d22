#pragma once

// What the text importers share: chunks of lines are parsed side by side, then committed in order.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scorch/base/byte_source.h"

namespace scorch::importers {

inline constexpr size_t kMaxLineBytes = size_t{16} << 20;
inline constexpr size_t kMaxStackDepth = size_t{1} << 20;

// An object, so that algorithms inline it.
inline constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr std::string_view without_leading_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}
constexpr std::string_view without_trailing_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the first line from `text`, and returns it without its newline.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// For a line that could not be read: the same without the no-break spaces and colour codes that copying from
// a web page or a terminal leaves. Empty if it has none.
std::optional<std::string> without_copying_marks(std::string_view line);

// Each thread has one.
class ChunkParser {
 public:
  virtual ~ChunkParser() = default;
  // Runs beside other parsers. The text is whole lines, and lasts until commit() returns. Returns their
  // count.
  virtual size_t parse(std::string_view text) = 0;
  // Runs alone, in the order of the chunks. Lines count from 1.
  virtual void commit(uint64_t first_line) = 0;
};

// The result does not depend on the number of threads. Drops a byte order mark and NULs.
void parse_in_chunks(ByteSource& source, const std::function<std::unique_ptr<ChunkParser>()>& make_parser);

class UnreadLines {
 public:
  void add(uint64_t number, std::string_view text);
  // A comment, a title or one of perf's messages: skipped, but no sign that the file is of another kind.
  void add_remark(uint64_t number, std::string_view text) {
    ++remarks_;
    add(number, text);
  }
  // Warns of them, or throws Error if they outnumber the lines that were read.
  void report(uint64_t lines_read, std::string_view kind, std::vector<std::string>& warnings) const;

 private:
  uint64_t count_ = 0, remarks_ = 0;
  uint64_t first_number_ = UINT64_MAX;
  std::string first_text_;
};

}  // namespace scorch::importers
