#pragma once

#include <optional>
#include <string>

// Symbols whose form shows their language. Each function gives nothing for another language's.
namespace scorch {

std::optional<std::string> d_name(const std::string& symbol);
std::optional<std::string> ocaml_name(std::string_view symbol);
std::optional<std::string> fortran_module_name(std::string_view symbol);
std::optional<std::string> pascal_name(std::string_view symbol);

}  // namespace scorch
