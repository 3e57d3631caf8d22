#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace scorch {

enum class Style : uint8_t { Plain, Bold, Dim, Red, Yellow, Blue };

// What text is being written for. The default is a pipe or a file: any length, no colour.
struct Screen {
  size_t columns = SIZE_MAX;
  size_t lines = SIZE_MAX;
  bool colour = false;

  static Screen of(int fd);

  bool is_terminal() const { return columns != SIZE_MAX; }
  std::string paint(std::string text, Style style) const;
};

// The cells that printable() text takes on a terminal.
size_t display_width(std::string_view text);

// Both give printable text of at most `width` cells. A name loses its template arguments first, innermost
// ones before outer, then its parameters, then its start; other text loses its end.
std::string fit_name(std::string_view name, size_t width);
std::string fit_text(std::string_view text, size_t width);

}  // namespace scorch
