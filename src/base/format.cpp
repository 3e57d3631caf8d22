#define FMT_HEADER_ONLY
#include "scorch/base/format.h"

#include <fmt/format.h>

namespace scorch {

std::string format_packed(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace scorch
