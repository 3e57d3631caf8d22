#include "scorch/base/error.h"

#include <system_error>

namespace scorch {

std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace scorch
