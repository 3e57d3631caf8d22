#pragma once

#include <string>
#include <string_view>

namespace scorch {

// The name to show for a linker symbol: C++, Rust, D, OCaml, Fortran and Pascal demangled; without a symbol
// version, a Rust hash or a clone suffix (.cold, .part.0, .isra.0). "@plt" stays. Other text comes back
// unchanged.
std::string function_name(std::string_view symbol);

}  // namespace scorch
