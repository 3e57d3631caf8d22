#include "die_names.h"

#include <absl/strings/str_replace.h>
#include <dwarf.h>

#include <algorithm>
#include <string_view>

#include "plain_symbols.h"
#include "scorch/base/format.h"
#include "scorch/base/text.h"

namespace scorch::unwind {
namespace {

constexpr int kMaxNesting = 24;

std::optional<Dwarf_Die> referenced(Dwarf_Die die, unsigned attribute_name, bool inherited = false) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die((inherited ? dwarf_attr_integrate : dwarf_attr)(&die, attribute_name, &attribute),
                        &target) == nullptr) {
    return std::nullopt;
  }
  return target;
}

const char* text_of(Dwarf_Die die, unsigned attribute_name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, attribute_name, &attribute));
}

// The entry that stands in the function's scope, as opposed to its instances and definitions.
Dwarf_Die declaration_of(Dwarf_Die die) {
  for (int hops = 0; hops < kMaxNesting; ++hops) {
    auto next = referenced(die, DW_AT_abstract_origin);
    if (!next) next = referenced(die, DW_AT_specification);
    if (!next) next = referenced(die, DW_AT_signature);
    if (!next) break;
    die = *next;
  }
  return die;
}

bool is_class(int tag) {
  return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

// GCC's words for the integer types, also inside template arguments, as the demangler has them.
std::string in_demangler_spelling(const char* name) {
  return absl::StrReplaceAll(name, {{"long long unsigned int", "unsigned long long"},
                                    {"long long int", "long long"},
                                    {"long unsigned int", "unsigned long"},
                                    {"long int", "long"},
                                    {"short unsigned int", "unsigned short"},
                                    {"short int", "short"},
                                    {"__int128 unsigned", "unsigned __int128"}});
}

}  // namespace

const std::vector<Dwarf_Die>& DieNames::children_of(Dwarf_Die die) {
  const auto [entry, is_new] = children_.try_emplace(die.addr);
  Dwarf_Die child;
  for (bool more = is_new && dwarf_child(&die, &child) == 0; more;
       more = dwarf_siblingof(&child, &child) == 0) {
    entry->second.push_back(child);
  }
  return entry->second;
}

// Entries have no link to their parent, but each lies between its parent and that parent's next sibling.
std::optional<Dwarf_Die> DieNames::parent_of(Dwarf_Die die) {
  Dwarf_Die scope;
  if (dwarf_diecu(&die, &scope, nullptr, nullptr) == nullptr) return std::nullopt;
  while (true) {
    const auto& children = children_of(scope);
    const auto after = std::partition_point(children.begin(), children.end(),
                                            [&](const Dwarf_Die& child) { return child.addr <= die.addr; });
    if (after == children.begin()) return std::nullopt;
    if (after[-1].addr == die.addr) return scope;
    scope = after[-1];
  }
}

bool DieNames::has_cpp_signature(Dwarf_Die declaration) {
  Dwarf_Die unit;
  if (dwarf_diecu(&declaration, &unit, nullptr, nullptr) == nullptr) return false;
  const int language = dwarf_srclang(&unit);
  if (language != DW_LANG_C_plus_plus && language != DW_LANG_C_plus_plus_03 &&
      language != DW_LANG_C_plus_plus_11 && language != DW_LANG_C_plus_plus_14) {
    return false;
  }
  // Line tables alone (-g1) describe no types, and so no parameters.
  const auto [has_types, is_new] = unit_has_types_.try_emplace(unit.addr);
  if (is_new) {
    const auto& entries = children_of(unit);
    has_types->second = std::any_of(entries.begin(), entries.end(), [](Dwarf_Die entry) {
      return dwarf_tag(&entry) == DW_TAG_base_type || dwarf_tag(&entry) == DW_TAG_imported_unit;
    });
  }
  // A public function at file scope without a linkage name is extern "C".
  const auto parent = parent_of(declaration);
  return has_types->second &&
         !(dwarf_hasattr(&declaration, DW_AT_external) != 0 && parent && parent->addr == unit.addr &&
           dwarf_diename(&declaration) != nullptr &&
           std::string_view(dwarf_diename(&declaration)).find('<') == std::string_view::npos);
}

std::string DieNames::own_name(Dwarf_Die die, int depth) {
  const int tag = dwarf_tag(&die);
  if (const char* name = dwarf_diename(&die)) {
    const bool shows_parameters = tag == DW_TAG_subprogram && has_cpp_signature(die);
    return in_demangler_spelling(name) + (shows_parameters ? parameters(die, depth + 1) : "");
  }
  if (tag == DW_TAG_namespace) return "(anonymous namespace)";
  for (Dwarf_Die member : children_of(die)) {
    const char* name = dwarf_diename(&member);
    if (name != nullptr && std::string_view(name).starts_with("operator()")) {
      const std::string list = parameters(member, depth + 1);
      return "{lambda" + list.substr(0, list.rfind(')') + 1) + "}";
    }
  }
  return "{unnamed type}";
}

std::string DieNames::qualified(Dwarf_Die die, int depth) {
  if (depth > kMaxNesting || --budget_ < 0) return "?";
  die = declaration_of(die);
  auto parent = parent_of(die);
  while (parent && dwarf_tag(&*parent) == DW_TAG_lexical_block) parent = parent_of(*parent);
  const int tag = parent ? dwarf_tag(&*parent) : 0;
  const bool is_scoped = tag == DW_TAG_namespace || is_class(tag) ||
                         (tag == DW_TAG_subprogram && dwarf_tag(&die) != DW_TAG_subprogram);
  return (is_scoped ? qualified(*parent, depth + 1) + "::" : "") + own_name(die, depth);
}

std::string DieNames::parameters(Dwarf_Die function, int depth) {
  std::string list;
  bool is_const = false;
  const auto add = [&](Dwarf_Die parameter) {
    auto type = referenced(parameter, DW_AT_type, true);
    // A parameter's own const is no part of the signature.
    if (type && dwarf_peel_type(&*type, &*type) != 0) type.reset();
    if (dwarf_hasattr_integrate(&parameter, DW_AT_artificial) == 0) {
      list += (list.empty() ? "" : ", ") + type_name(type, depth + 1);
    } else if (auto object = type ? referenced(*type, DW_AT_type) : std::nullopt) {
      is_const = is_const || dwarf_tag(&*object) == DW_TAG_const_type;
    }
  };
  for (Dwarf_Die child : children_of(function)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_formal_parameter) add(child);
    if (tag == DW_TAG_unspecified_parameters) list += list.empty() ? "..." : ", ...";
    if (tag == DW_TAG_GNU_formal_parameter_pack)
      std::for_each(children_of(child).begin(), children_of(child).end(), add);
  }
  return "(" + list + (is_const ? ") const" : ")");
}

std::string DieNames::type_name(std::optional<Dwarf_Die> type, int depth) {
  if (!type) return "void";
  if (depth > kMaxNesting || --budget_ < 0) return "?";
  auto inner = referenced(*type, DW_AT_type);
  const auto inner_name = [&] { return type_name(inner, depth + 1); };
  const auto pointing = [&](const char* mark) {
    Dwarf_Die target;
    if (!inner || dwarf_peel_type(&*inner, &target) != 0 || dwarf_tag(&target) != DW_TAG_subroutine_type)
      return inner_name() + mark;
    return type_name(referenced(target, DW_AT_type), depth + 1) + " (" + mark + ")" +
           parameters(target, depth + 1);
  };
  switch (dwarf_tag(&*type)) {
    case DW_TAG_pointer_type:
      return pointing("*");
    case DW_TAG_reference_type:
      return pointing("&");
    case DW_TAG_rvalue_reference_type:
      return pointing("&&");
    case DW_TAG_const_type:
      return inner_name() + " const";
    case DW_TAG_volatile_type:
      return inner_name() + " volatile";
    case DW_TAG_restrict_type:
      return inner_name();
    case DW_TAG_array_type:
      return inner_name() + " []";
    case DW_TAG_typedef: {
      // An unnamed class is known to the linker by its typedef.
      const int tag = inner ? dwarf_tag(&*inner) : 0;
      const bool names_it =
          (is_class(tag) || tag == DW_TAG_enumeration_type) && dwarf_diename(&*inner) == nullptr;
      return names_it ? qualified(*type, depth + 1) : inner_name();
    }
    default:
      return qualified(*type, depth + 1);
  }
}

// After the modules, classes and functions that hold it.
std::string DieNames::scoped_name(Dwarf_Die function, std::string_view separator) {
  std::string name;
  std::optional<Dwarf_Die> scope = declaration_of(function);
  for (int depth = 0; scope && depth < kMaxNesting; ++depth, scope = parent_of(*scope)) {
    const int tag = dwarf_tag(&*scope);
    const char* part = dwarf_diename(&*scope);
    if (part != nullptr && (tag == DW_TAG_module || tag == DW_TAG_subprogram || is_class(tag)))
      name = name.empty() ? part : formatted("{}{}{}", part, separator, name);
  }
  return name;
}

std::optional<DieNames::Name> DieNames::in_other_language(Dwarf_Die function, Dwarf_Die unit,
                                                          const std::string& name) {
  switch (dwarf_srclang(&unit)) {
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
      // What the compiler makes, such as the body of an OpenMP loop, is named by its symbol.
      if (name.find('.') != std::string::npos) return Name{name, true};
      return Name{scoped_name(function, "::"), false, true};
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
      return Name{ada_name(name).value_or(name), false, true};
    case DW_LANG_Pascal83: {
      // Free Pascal keeps the case of names from -gw3 on. A unit has the name of its file.
      const std::string_view file = dwarf_diename(&unit) != nullptr ? base_name(dwarf_diename(&unit)) : "";
      if (name.starts_with('$') || name == "main" || std::none_of(name.begin(), name.end(), ::islower))
        return std::nullopt;
      return Name{formatted("{}.{}", file.substr(0, file.rfind('.')), scoped_name(function, ".")), false,
                  true};
    }
    default:
      return std::nullopt;
  }
}

const DieNames::Name& DieNames::of_function(Dwarf_Die* die) {
  const Dwarf_Die origin = referenced(*die, DW_AT_abstract_origin).value_or(*die);
  const auto [entry, is_new] = names_.try_emplace(origin.addr);
  if (!is_new) return entry->second;
  const char* linkage_name = text_of(origin, DW_AT_linkage_name);
  if (linkage_name == nullptr) linkage_name = text_of(origin, DW_AT_MIPS_linkage_name);
  const char* name = text_of(origin, DW_AT_name);
  Dwarf_Die unit;
  const int language = dwarf_srclang(dwarf_diecu(die, &unit, nullptr, nullptr));
  const bool has_no_scopes = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                             language == DW_LANG_C11 || language == DW_LANG_Go;
  constexpr int kMaxTypesInName = 400;
  budget_ = kMaxTypesInName;
  if (const auto spelt =
          name != nullptr && language >= 0 ? in_other_language(origin, unit, name) : std::nullopt) {
    entry->second = *spelt;
  } else if (name != nullptr && std::string_view(name).starts_with("__GI_")) {
    entry->second = {name, true};
    // In C, a linkage name is only an internal alias, such as glibc's "__GI_memcpy".
  } else if (linkage_name != nullptr && (name == nullptr || !has_no_scopes)) {
    entry->second = {linkage_name, true};
  } else if (name != nullptr) {
    entry->second = {has_no_scopes ? name : qualified(origin, 0)};
    // With line tables alone, only its place tells one lambda from another.
    Dwarf_Die declaration = origin;
    int line = 0;
    const char* file = entry->second.text.starts_with("operator()") ? dwarf_decl_file(&declaration) : nullptr;
    if (file != nullptr && dwarf_decl_line(&declaration, &line) == 0) {
      entry->second.text.insert(0, formatted("{{lambda at {}:{}}}::", base_name(file), line));
    }
  }
  return entry->second;
}

}  // namespace scorch::unwind
