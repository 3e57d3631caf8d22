#include "scorch/views/screen.h"

#include <sys/ioctl.h>
#include <utf8cpp/utf8/unchecked.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "scorch/analysis/names.h"
#include "scorch/base/environment.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

constexpr std::string_view kElision = "...";

size_t cells_of(uint32_t code) {
  if (code < 0x80) return 1;
  static const locale_t utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8_locale);
  const int cells = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return cells < 0 ? 1 : static_cast<size_t>(cells);
}

std::string_view first_cells(std::string_view text, size_t width) {
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    const size_t cells = cells_of(utf8::unchecked::next(next));
    if (cells > width) return {text.begin(), start};
    width -= cells;
  }
  return text;
}

std::string_view last_cells(std::string_view text, size_t width) {
  auto next = text.begin();
  for (size_t left = display_width(text); left > width;) left -= cells_of(utf8::unchecked::next(next));
  return {next, text.end()};
}

}  // namespace

Screen Screen::of(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return {};
  return {.columns = size.ws_col > 0 ? size.ws_col : size_t{80},
          .lines = size.ws_row > 0 ? size.ws_row : size_t{24},
          .colour = environment_value("NO_COLOR").empty() && environment_value("TERM") != "dumb"};
}

std::string Screen::paint(std::string text, Style style) const {
  constexpr int kCodes[] = {0, 1, 2, 31, 33, 34};
  if (!colour || style == Style::Plain || text.empty()) return text;
  return formatted("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text);
}

size_t display_width(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) return text.size();
  size_t width = 0;
  for (auto next = text.begin(); next != text.end();) width += cells_of(utf8::unchecked::next(next));
  return width;
}

std::string fit_text(std::string_view text, size_t width) {
  std::string safe = printable(text);
  if (safe.size() <= width || display_width(safe) <= width) return safe;
  if (width <= kElision.size()) return std::string(first_cells(safe, width));
  return std::string(first_cells(safe, width - kElision.size())).append(kElision);
}

std::string fit_name(std::string_view name, size_t width) {
  std::string text = printable(name);
  const auto fits = [&] { return text.size() <= width || display_width(text) <= width; };
  if (fits()) return text;
  // The file tells namesakes apart, so it stays while the name has half of the room.
  if (const std::string_view bare = without_place(text); bare.size() < text.size()) {
    const std::string place = text.substr(bare.size());
    const size_t place_width = display_width(place);
    return place_width <= width / 2 ? fit_name(bare, width - place_width) + place : fit_name(bare, width);
  }
  text = with_plain_impl(text);
  for (size_t depth = 3; depth > 0 && !fits(); --depth) text = replace_template_arguments(text, depth, "<>");
  if (fits()) return text;
  const std::string_view head = without_parameters(text);
  if (head.size() + kElision.size() + 2 < text.size()) text = formatted("{}({})", head, kElision);
  if (fits()) return text;
  if (width <= kElision.size()) return std::string(last_cells(text, width));
  std::string_view tail = last_cells(text, width - kElision.size());
  if (const size_t scope = tail.find("::"); scope != tail.npos)
    tail.remove_prefix(scope);
  else if (const size_t dot = tail.substr(0, tail.find('(')).find('.');
           dot != tail.npos && dot + 1 < tail.size())
    tail.remove_prefix(dot + 1);
  return std::string(kElision).append(tail);
}

}  // namespace scorch
