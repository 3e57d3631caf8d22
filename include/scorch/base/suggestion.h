#pragma once

#include <string>
#include <vector>

#include "scorch/base/text.h"

namespace scorch {

inline std::string comma_list(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return text;
}

// The remedy line for a mistyped name: "did you mean: a, b", or `otherwise` when nothing is like it.
template <class Names>
std::string suggestion(std::string_view name, const Names& known, std::string_view otherwise) {
  const std::string list = comma_list(similar_names(name, {known.begin(), known.end()}));
  return list.empty() ? std::string{otherwise} : "did you mean: " + list;
}

}  // namespace scorch
