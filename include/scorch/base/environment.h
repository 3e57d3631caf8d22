#pragma once

#include <cstdlib>
#include <string>

namespace scorch {

// Empty if the variable is not set.
inline std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace scorch
