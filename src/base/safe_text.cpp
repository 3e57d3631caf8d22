#include <utf8cpp/utf8.h>

#include <algorithm>

#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch {

std::string valid_utf8(std::string_view text) {
  // The library throws on a sequence cut by the end of its input, which a final space rules out.
  std::string valid = utf8::replace_invalid(std::string(text) + ' ');
  valid.pop_back();
  return valid;
}

std::string printable(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(text);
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
