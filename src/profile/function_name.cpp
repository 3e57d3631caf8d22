#include "scorch/profile/function_name.h"

// libiberty would otherwise declare basename(), in conflict with glibc.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <algorithm>

#include "symbol_dialects.h"

namespace scorch {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return c >= '0' && c <= '9'; });
}

std::string_view without_clone_suffixes(std::string_view symbol) {
  constexpr std::string_view kWords[] = {"cold",       "part", "isra",   "constprop",  "lto_priv",
                                         "localalias", "llvm", "__uniq", "specialized"};
  while (true) {
    std::string_view rest = symbol;
    size_t dot = rest.rfind('.');
    if (dot != std::string_view::npos && is_number(rest.substr(dot + 1))) {
      rest = rest.substr(0, dot);
      dot = rest.rfind('.');
    }
    // A nested function has only a number.
    if (dot == std::string_view::npos && !rest.empty()) return rest;
    if (dot == std::string_view::npos || dot == 0) return symbol;
    if (std::find(std::begin(kWords), std::end(kWords), rest.substr(dot + 1)) == std::end(kWords))
      return symbol;
    symbol = rest.substr(0, dot);
  }
}

// A few hundred hostile bytes can demangle to gigabytes.
constexpr size_t kMaxNameBytes = 1 << 16;
struct NameTooLong {};

void append_piece(const char* piece, size_t size, void* name) {
  auto& text = *static_cast<std::string*>(name);
  if (text.size() + size > kMaxNameBytes) throw NameTooLong{};
  text.append(piece, size);
}

std::string demangle(const std::string& symbol) {
  // The return type of a template would otherwise stand before its name. Without DMGL_NO_RECURSE_LIMIT,
  // names over 1 KB are refused; with it, the demangler's stack use grows with the name.
  constexpr size_t kMaxSymbolBytes = 8192;
  constexpr int kOptions = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
  if (symbol.size() > kMaxSymbolBytes) return symbol;
  try {
    std::string name;
    if (rust_demangle_callback(symbol.c_str(), kOptions, append_piece, &name) != 0) return name;
    name.clear();
    if (cplus_demangle_v3_callback(symbol.c_str(), kOptions | DMGL_NO_RECURSE_LIMIT, append_piece, &name) !=
        0) {
      return name;
    }
  } catch (const NameTooLong&) {
    return symbol;
  }
  return symbol;
}

std::string in_source_spelling(const std::string& symbol) {
  if (symbol.starts_with("_Z") || symbol.starts_with("_R")) return demangle(symbol);
  // glibc's alias for calls from within itself.
  if (constexpr std::string_view kInternal = "__GI_"; symbol.starts_with(kInternal))
    return symbol.substr(kInternal.size());
  if (auto name = d_name(symbol)) return *name;
  if (auto name = ocaml_name(symbol)) return *name;
  if (auto name = fortran_module_name(symbol)) return *name;
  return pascal_name(symbol).value_or(symbol);
}

}  // namespace

std::string function_name(std::string_view symbol) {
  constexpr std::string_view kPlt = "@plt";
  if (symbol.find_first_of(" (/:") != std::string_view::npos) return std::string(symbol);
  const bool is_plt = symbol.ends_with(kPlt);
  std::string name =
      in_source_spelling(std::string(without_clone_suffixes(symbol.substr(0, symbol.find('@', 1)))));
  if (is_plt) name += kPlt;
  return name;
}

}  // namespace scorch
