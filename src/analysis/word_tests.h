#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace scorch {

using Words = std::initializer_list<std::string_view>;

inline bool starts_with_any(std::string_view text, Words starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return text.starts_with(start); });
}
inline bool contains_any(std::string_view text, Words parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](std::string_view part) { return text.find(part) != text.npos; });
}
inline bool is_any(std::string_view text, Words words) {
  return std::count(words.begin(), words.end(), text) > 0;
}

}  // namespace scorch
