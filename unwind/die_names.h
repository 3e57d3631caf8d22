#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace scorch::unwind {

// Names functions from their DWARF entries.
class DieNames {
 public:
  struct Name {
    std::string text;
    bool is_symbol = false;
    bool outranks_symbol = false;
  };

  // The linkage name where there is one. GCC gives none for local functions and lambdas, so theirs is built
  // from scopes and parameters as the demangler would spell it, to match their out-of-line copies.
  const Name& of_function(Dwarf_Die* die);

 private:
  std::string scoped_name(Dwarf_Die function, std::string_view separator);
  std::optional<Name> in_other_language(Dwarf_Die function, Dwarf_Die unit, const std::string& name);
  std::string qualified(Dwarf_Die die, int depth);
  std::string parameters(Dwarf_Die function, int depth);
  std::string type_name(std::optional<Dwarf_Die> type, int depth);
  std::string own_name(Dwarf_Die die, int depth);
  bool has_cpp_signature(Dwarf_Die declaration);
  std::optional<Dwarf_Die> parent_of(Dwarf_Die die);
  const std::vector<Dwarf_Die>& children_of(Dwarf_Die die);

  // All keyed by where the entry is in memory, which is unique across files.
  std::unordered_map<const void*, Name> names_;
  std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
  std::unordered_map<const void*, bool> unit_has_types_;
  int budget_ = 0;  // of types for the name being built: corrupt entries can refer to each other in circles
};

}  // namespace scorch::unwind
