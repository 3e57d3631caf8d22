#pragma once

#include <string>

namespace scorch {

// Says what a recording is of: "service" and "web".
struct Label {
  std::string key;
  std::string value;
  bool operator==(const Label&) const = default;
};

}  // namespace scorch
