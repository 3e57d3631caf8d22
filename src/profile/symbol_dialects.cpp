#include "symbol_dialects.h"

// libiberty would otherwise declare basename(), in conflict with glibc.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <memory>

#include "scorch/base/text.h"

namespace scorch {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

// "Q" and a distance in base 26 repeat an earlier identifier, or a type, which may hold repeats of its own.
size_t count_repeated_types(std::string_view symbol) {
  size_t count = 0;
  for (size_t at = symbol.find('Q'); at < symbol.size(); at = symbol.find('Q', at + 1)) {
    size_t distance = 0, next = at + 1;
    for (; next < symbol.size() && is_capital(symbol[next]) && distance <= at; ++next)
      distance = (distance + static_cast<size_t>(symbol[next] - 'A')) * 26;
    if (next < symbol.size()) distance += static_cast<size_t>(symbol[next] - 'a');
    if (distance <= at && !is_digit(symbol[at - distance])) ++count;
  }
  return count;
}

}  // namespace

std::optional<std::string> d_name(const std::string& symbol) {
  // libiberty sets no limit on what D's repeats expand to, and every two can double it.
  constexpr size_t kMaxSymbolBytes = 2048, kMaxRepeatedTypes = 26;
  if (!symbol.starts_with("_D") || symbol.size() > kMaxSymbolBytes ||
      count_repeated_types(symbol) > kMaxRepeatedTypes)
    return std::nullopt;
  const std::unique_ptr<char, decltype(&std::free)> name{dlang_demangle(symbol.c_str(), DMGL_DLANG),
                                                         std::free};
  return name ? std::optional<std::string>{name.get()} : std::nullopt;
}

// "camlStdlib__List__map_482". OCaml 5 has "." or "$" before the function; "$2b" is a character of an
// operator.
std::optional<std::string> ocaml_name(std::string_view symbol) {
  if (symbol.size() < 5 || !symbol.starts_with("caml") || !is_capital(symbol[4])) return std::nullopt;
  symbol.remove_prefix(4);
  if (constexpr std::string_view kDune = "Dune__exe__"; symbol.starts_with(kDune))
    symbol.remove_prefix(kDune.size());
  const size_t last = symbol.find_last_not_of(kDigits);
  if (last != std::string_view::npos && last + 1 < symbol.size() && symbol[last] == '_')
    symbol = symbol.substr(0, last);
  std::string name;
  bool is_in_module = true;
  for (size_t at = 0; at < symbol.size(); ++at) {
    const std::string_view rest = symbol.substr(at);
    const auto escaped = rest[0] == '$' && rest.size() > 2 && !is_in_module
                             ? parse_integer<uint8_t>(rest.substr(1, 2), 16)
                             : std::nullopt;
    if (escaped && *escaped > ' ' && *escaped < 0x7f) {
      name += static_cast<char>(*escaped);
      at += 2;
    } else if (is_in_module && (rest.starts_with("__") || rest[0] == '.' || rest[0] == '$')) {
      name += '.';
      at += rest[0] == '_' ? 1 : 0;
      is_in_module = at + 1 < symbol.size() && is_capital(symbol[at + 1]);
    } else {
      name += rest[0];
    }
  }
  return name.find('.') != std::string::npos ? std::optional{name} : std::nullopt;
}

// gfortran's "__heat_MOD_relax", and flang's "_QMheatPrelax", whose capitals only ever mark parts.
std::optional<std::string> fortran_module_name(std::string_view symbol) {
  constexpr std::string_view kMark = "_MOD_";
  if (const size_t mark = symbol.find(kMark);
      symbol.starts_with("__") && mark != std::string_view::npos && mark > 2 && !is_capital(symbol[2]))
    return std::string{symbol.substr(2, mark - 2)}.append("::").append(symbol.substr(mark + kMark.size()));
  if (!symbol.starts_with("_QM") && !symbol.starts_with("_QF") && !symbol.starts_with("_QP"))
    return std::nullopt;
  std::string name;
  for (const char c : symbol.substr(3)) {
    if (is_capital(c) && std::string_view{"SFP"}.find(c) == std::string_view::npos) return std::nullopt;
    name += !is_capital(c) ? std::string(1, c) : name.empty() ? "" : "::";
  }
  return name;
}

// Free Pascal's "UNIT$_$CLASS_$_OUTER$TYPES_$$_NAME$TYPES", in which a program's unit starts with "P$".
std::optional<std::string> pascal_name(std::string_view symbol) {
  const size_t mark = symbol.find("_$$_");
  if (mark == std::string_view::npos) return std::nullopt;
  const auto first_word = [](std::string_view text) {
    if (text.starts_with('$')) text.remove_prefix(1);  // an operator
    return text.substr(0, text.find('$'));
  };
  std::string_view scopes = symbol.substr(0, mark);
  if (scopes.starts_with("P$")) scopes.remove_prefix(2);
  std::string name{first_word(scopes)};
  const size_t inner = scopes.find("$_$");
  scopes = inner == std::string_view::npos ? "" : scopes.substr(inner + 3);
  while (!scopes.empty()) {
    const size_t end = std::min(scopes.find("_$_"), scopes.size());
    name.append(".").append(first_word(scopes.substr(0, end)));
    scopes.remove_prefix(std::min(end + 3, scopes.size()));
  }
  return name.append(".").append(first_word(symbol.substr(mark + 4)));
}

}  // namespace scorch
