#pragma once

#include "scorch/base/text.h"

namespace scorch {

// The text after "NAME:" in a file laid out like /proc/PID/status.
inline std::string_view status_field(std::string_view status, std::string_view name) {
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':'))
      return trim(line.substr(name.size() + 1));
  }
  return {};
}

}  // namespace scorch
