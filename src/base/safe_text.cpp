#include <utf8cpp/utf8.h>

#include <algorithm>

#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch {

namespace {

// Without an early exit, so that it is vectorised: every name of every output passes through here.
bool is_printable_ascii(std::string_view text) {
  uint8_t highest = 0;
  for (const char c : text) highest = std::max(highest, static_cast<uint8_t>(c - ' '));
  return highest <= '~' - ' ';
}

}  // namespace

std::string valid_utf8(std::string_view text) { return utf8::replace_invalid(text); }

std::string printable(std::string_view text) {
  if (is_printable_ascii(text)) return std::string(text);
  const std::string valid = valid_utf8(text);
  std::string safe;
  for (auto next = valid.begin(); next != valid.end();) {
    const uint32_t code = utf8::unchecked::next(next);
    if (code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0xfffe || code == 0xffff) {
      safe += formatted("\\x{:02x}", code);
    } else {
      utf8::unchecked::append(code, std::back_inserter(safe));
    }
  }
  return safe;
}

}  // namespace scorch
