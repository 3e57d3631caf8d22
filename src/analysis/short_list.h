#pragma once

#include <string>

#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch {

// "a, b and 12 more", of ids or names, for a message.
template <class Values>
std::string short_list(const Values& values) {
  constexpr size_t kMostListed = 10;
  std::string text;
  size_t listed = 0;
  for (const auto& value : values) {
    if (listed == kMostListed) return formatted("{} and {} more", text, values.size() - listed);
    text += (listed++ > 0 ? ", " : "") + printable(formatted("{}", value));
  }
  return text;
}

}  // namespace scorch
