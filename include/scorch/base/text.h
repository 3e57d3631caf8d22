#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace scorch {

// Invalid sequences become U+FFFD.
std::string valid_utf8(std::string_view text);

// Valid UTF-8 on one line, safe for a terminal and for XML: control characters are spelt \xNN.
std::string printable(std::string_view text);

std::string_view without_byte_order_mark(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string lower_case(std::string_view text);
std::string_view base_name(std::string_view path);
// "[libc.so.6]", for what has no better name. "[vdso]" stays as it is.
std::string bracketed(std::string_view name);

// All of the text must be the number.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// "1,234,567", "12.3 ms" and "4.5 MB", the same in every locale.
std::string grouped_digits(uint64_t value);
std::string duration_text(double nanoseconds);
std::string size_text(uint64_t bytes);

// Up to `limit` of the candidates that resemble a mistyped name, best first.
std::vector<std::string> similar_names(std::string_view name, const std::vector<std::string_view>& candidates,
                                       size_t limit = 3);

}  // namespace scorch
