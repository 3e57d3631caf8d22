#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace scorch {

// fmt is compiled once, behind this function, so that nothing links its shared library.
std::string format_packed(fmt::string_view pattern, fmt::format_args args);

template <class... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... args) {
  return format_packed(pattern, fmt::make_format_args(args...));
}

}  // namespace scorch
