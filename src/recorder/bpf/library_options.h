#pragma once

#include <cstring>

namespace scorch::recorder::bpf {

// libbpf refuses a struct of options unless its padding is zero too, which no initialiser promises.
template <class Options>
void clear_options(Options& options) {
  std::memset(&options, 0, sizeof options);
  options.sz = sizeof options;
}

}  // namespace scorch::recorder::bpf
