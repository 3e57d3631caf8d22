#include "scorch/analysis/names.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "scorch/base/error.h"
#include "scorch/base/text.h"

namespace scorch {
namespace {

// The length of an operator's name such as "operator<<" at the start of the text, if it has an angle bracket.
size_t angled_operator_length(std::string_view text) {
  constexpr std::string_view kWord = "operator";
  if (!text.starts_with(kWord)) return 0;
  for (const std::string_view sign : {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"}) {
    if (text.substr(kWord.size()).starts_with(sign)) return kWord.size() + sign.size();
  }
  return 0;
}

constexpr std::string_view kImpl = "<impl ";

// Rust's <T as Trait>::f and m::<impl T>::f, and Java's T.<init>, have brackets that hold no arguments.
bool opens_a_scope(std::string_view name, size_t at) {
  return at == 0 || name[at - 1] == '<' || name[at - 1] == '.' || name.substr(at).starts_with(kImpl);
}

bool is_closing_bracket(std::string_view name, size_t at) { return name[at] == '>' && name[at - 1] != '-'; }

// The one that the text's last character closes.
size_t opening_parenthesis(std::string_view text) {
  size_t depth = 0;
  for (size_t at = text.size(); at-- > 0;) {
    if (text[at] == ')') ++depth;
    if (text[at] == '(' && --depth == 0) return at;
  }
  return text.npos;
}

std::vector<StringId> sampled_functions(const Profile& profile) {
  Table<StackId, uint8_t> used(profile.stacks.size());
  for (const Sample& sample : profile.samples) used[sample.stack] = 1;
  Table<StringId, uint8_t> seen(profile.strings.size());
  std::vector<StringId> functions;
  for (size_t index = used.size() - 1; index > 0; --index) {
    if (used.at(index) == 0) continue;
    const auto [caller, frame] = profile.stacks.at(index);
    used[caller] = 1;
    const StringId function = profile.frames[frame].function;
    if (std::exchange(seen[function], 1) == 0) functions.push_back(function);
  }
  return functions;
}

// Whether any stack has a runtime's own frame directly under one of its language.
bool has_runtime_frames_in_view(const Profile& profile) {
  return std::any_of(profile.stacks.begin() + 1, profile.stacks.end(), [&](const StackNode& node) {
    return profile.frames[node.frame].runtime && node.caller != StackId::Empty &&
           is_script(profile.frames[profile.stacks[node.caller].frame].kind);
  });
}

// Also without a tag such as [abi:cxx11], or the colons of Rust's f::<T>, which nobody types.
std::string plain_name(std::string_view name) {
  std::string plain =
      replace_template_arguments(with_plain_impl(without_parameters(without_place(name))), 1, "");
  absl::StrReplaceAll({{"::::", "::"}}, &plain);
  if (plain.ends_with("::")) plain.resize(plain.size() - 2);
  const size_t tag = plain.rfind("[abi:");
  if (tag != std::string::npos && plain.find(']', tag) == plain.size() - 1) plain.resize(tag);
  return plain;
}

bool ends_with_scoped(std::string_view name, std::string_view tail) {
  if (!name.ends_with(tail)) return false;
  name.remove_suffix(tail.size());
  return name.ends_with("::") || name.ends_with('.') || name.ends_with('/') || name.ends_with('$');
}

std::string_view last_component(std::string_view name) { return name.substr(name.find_last_of(":.") + 1); }

// How much of `name` the user left out: lower is closer.
enum class Likeness : uint8_t { Exact, NoPlace, NoParameters, NoTemplateArguments, NoScope, None };

Likeness likeness(std::string_view name, std::string_view typed) {
  if (name == typed) return Likeness::Exact;
  const std::string_view bare = without_place(name);
  if (bare == typed) return Likeness::NoPlace;
  // With its file, a name may still be short in the other ways.
  if (const std::string_view short_typed = without_place(typed); short_typed.size() < typed.size()) {
    const bool same_place = name.substr(bare.size()) == typed.substr(short_typed.size());
    return same_place ? std::max(likeness(bare, short_typed), Likeness::NoPlace) : Likeness::None;
  }
  name = bare;
  if (without_parameters(name) == typed) return Likeness::NoParameters;
  const std::string plain = plain_name(name);
  if (plain == typed) return Likeness::NoTemplateArguments;
  const bool scoped = ends_with_scoped(plain, typed) || ends_with_scoped(name, typed) ||
                      ends_with_scoped(without_parameters(name), typed);
  return scoped ? Likeness::NoScope : Likeness::None;
}

std::string one_a_line(const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 20;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i) text += '\n' + printable(names[i]);
  if (names.size() > kMostListed) text += formatted("\nand {} more", names.size() - kMostListed);
  return text;
}

}  // namespace

std::string_view without_place(std::string_view name) {
  if (!name.ends_with(')')) return name;
  const size_t open = opening_parenthesis(name);
  return open != name.npos && open > 1 && name[open - 1] == ' ' ? name.substr(0, open - 1) : name;
}

std::string_view without_parameters(std::string_view name) {
  std::string_view rest = name;
  for (const std::string_view qualifier : {" &&", " &", " volatile", " const"}) {
    if (rest.ends_with(qualifier)) rest.remove_suffix(qualifier.size());
  }
  if (!rest.ends_with(')')) return name;
  const size_t open = opening_parenthesis(rest);
  if (open == rest.npos || open == 0) return name;
  const std::string_view head = rest.substr(0, open);
  return head.ends_with("operator") || head.ends_with(' ') ? name : head;
}

std::string replace_template_arguments(std::string_view name, size_t depth, std::string_view filler) {
  std::string text;
  size_t open = 0;
  size_t shown_from = 0;  // where the text that is not yet copied starts
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] == 'o') {
      at += std::max<size_t>(angled_operator_length(name.substr(at)), 1) - 1;
    } else if (name[at] == '<' && (open > 0 || !opens_a_scope(name, at))) {
      if (++open == depth) text.append(name.substr(shown_from, at - shown_from)).append(filler);
    } else if (open > 0 && is_closing_bracket(name, at)) {
      if (open-- == depth) shown_from = at + 1;
    }
  }
  return open == 0 ? text.append(name.substr(shown_from)) : std::string(name);
}

std::string with_plain_impl(std::string_view name) {
  const size_t start = name.starts_with('<') ? 0 : name.find(kImpl);
  if (start == name.npos) return std::string(name);
  size_t type_start = start + (name.substr(start).starts_with(kImpl) ? kImpl.size() : 1);
  size_t type_end = name.npos;
  size_t open = 1, at = type_start;
  for (; at < name.size() && open > 0; ++at) {
    if (name[at] == '<') ++open;
    if (is_closing_bracket(name, at)) --open;
    if (open != 1 || name[at] != ' ') continue;
    if (name.substr(at).starts_with(" as ")) type_end = at;
    if (name.substr(at).starts_with(" for ")) type_start = at + std::strlen(" for ");
  }
  if (!name.substr(at).starts_with("::")) return std::string(name);
  const std::string_view type = name.substr(0, std::min(type_end, at - 1));
  return formatted("{}{}{}", name.substr(0, start), type.substr(std::min(type_start, type.size())),
                   name.substr(at));
}

std::string_view bare_event_name(std::string_view name) {
  if (const auto parts = split(name, '/'); parts.size() == 3)
    return parts[1].find('=') == name.npos ? parts[1] : parts[0];
  const size_t colon = name.rfind(':');
  const bool has_modifiers =
      colon != name.npos && name.find_first_not_of("ukhpPGHISDWeb", colon + 1) == name.npos;
  return has_modifiers ? name.substr(0, colon) : name;
}

std::vector<std::string> similar_functions(const Profile& profile, std::string_view name) {
  // People mistype the part that they type, so that is what is compared.
  const bool scoped = without_place(name).find_first_of(":.") != std::string_view::npos;
  std::vector<std::string> plain_names;
  for (const StringId function : sampled_functions(profile)) {
    plain_names.push_back(plain_name(profile.strings[function]));
  }
  std::sort(plain_names.begin(), plain_names.end());
  plain_names.erase(std::unique(plain_names.begin(), plain_names.end()), plain_names.end());
  std::vector<std::string_view> typed_parts;
  for (const std::string& plain : plain_names) typed_parts.push_back(scoped ? plain : last_component(plain));

  constexpr size_t kMostSuggested = 5;
  std::vector<std::string> similar;
  for (const std::string& part : similar_names(plain_name(name), typed_parts, kMostSuggested)) {
    for (size_t i = 0; i < plain_names.size() && similar.size() < kMostSuggested; ++i) {
      if (typed_parts[i] == part && std::count(similar.begin(), similar.end(), plain_names[i]) == 0) {
        similar.push_back(plain_names[i]);
      }
    }
  }
  return similar;
}

StringId find_function(const Profile& profile, std::string_view name) {
  Likeness best = Likeness::NoScope;
  std::vector<StringId> found;
  for (const StringId function : sampled_functions(profile)) {
    const Likeness closeness = likeness(profile.strings[function], name);
    if (closeness < best) found.clear();
    best = std::min(best, closeness);
    if (closeness == best) found.push_back(function);
  }
  if (found.size() == 1) return found[0];
  if (found.empty()) {
    const bool is_hidden = std::any_of(profile.frames.begin(), profile.frames.end(), [&](const Frame& frame) {
      return frame.runtime && likeness(profile.strings[frame.function], name) != Likeness::None;
    });
    if (is_hidden && !has_runtime_frames_in_view(profile))
      fail("'{}' is a runtime's own function, which counts as its caller\nto see it, add: --runtime-frames",
           printable(name));
    const auto similar = similar_functions(profile, name);
    if (similar.empty())
      fail("no sampled function is named '{}'\n`scorch report` lists them", printable(name));
    fail("no sampled function is named '{}'; did you mean:{}", printable(name), one_a_line(similar));
  }
  std::vector<std::string> candidates;
  for (const StringId function : found) candidates.emplace_back(profile.strings[function]);
  std::sort(candidates.begin(), candidates.end());
  fail("'{}' is ambiguous; name one of:{}", printable(name), one_a_line(candidates));
}

}  // namespace scorch
