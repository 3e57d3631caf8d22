#include "plain_symbols.h"

// libiberty would otherwise declare basename(), in conflict with glibc.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>

namespace scorch::unwind {

std::optional<std::string> ada_name(const std::string& symbol) {
  // ada_demangle allows for only one suffix that grows, such as "SR" for "'Read".
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  if (std::count(symbol.begin(), symbol.end(), 'S') + std::count(symbol.begin(), symbol.end(), 'D') > 1 ||
      symbol.empty() || is_capital(symbol[0]))
    return std::nullopt;
  const std::unique_ptr<char, decltype(&std::free)> name{ada_demangle(symbol.c_str(), DMGL_GNAT), std::free};
  return name && name.get()[0] != '<' ? std::optional<std::string>{name.get()} : std::nullopt;
}

bool PlainSymbols::mentions(std::optional<bool>& answer, std::string_view prefix) {
  if (!answer) {
    answer = std::ranges::any_of(std::array{".dynstr", ".strtab"}, [&](const char* name) {
      const elf::Section* names = binary_.section(name);
      return names != nullptr &&
             ::memmem(names->bytes.data(), names->bytes.size(), prefix.data(), prefix.size()) != nullptr;
    });
  }
  return *answer;
}

std::optional<std::string> PlainSymbols::source_name(std::string_view symbol) {
  constexpr std::string_view kPlt = "@plt";
  const std::string suffix{symbol.ends_with(kPlt) ? kPlt : ""};
  // Neither language has dots in its symbols, but for the compiler's copies and nested functions.
  const std::string stem{symbol.substr(0, symbol.find_first_of(".@"))};
  if (stem.empty() || (stem[0] == '_' && !stem.starts_with("_ada_"))) return std::nullopt;
  if (stem.ends_with('_')) {
    if (stem.ends_with("__") || symbol.find("._omp") != std::string_view::npos ||
        !mentions(has_fortran_, "_gfortran_"))
      return std::nullopt;
    return stem.substr(0, stem.size() - 1) + suffix;
  }
  if ((stem[0] != '_' && stem.find("__") == std::string::npos) || !mentions(has_ada_, "__gnat_"))
    return std::nullopt;
  const auto name = ada_name(stem);
  return name ? std::optional{*name + suffix} : std::nullopt;
}

}  // namespace scorch::unwind
