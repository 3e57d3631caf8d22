#include "runtime_names.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "scorch/base/format.h"
#include "scorch/base/text.h"
#include "scorch/profile/builder.h"

namespace scorch {
namespace {

struct Spelling {
  std::string name;
  std::string path;        // of the script
  uint32_t line = 0;       // being executed, where the name says so
  std::string parameters;  // a Java method's
};

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

// Takes ":12" off the end.
std::optional<uint32_t> take_position(std::string_view& text) {
  const size_t colon = text.rfind(':');
  const auto number = colon == text.npos ? std::nullopt : parse_integer<uint32_t>(text.substr(colon + 1));
  if (number) text = text.substr(0, colon);
  return number;
}

Spelling in_script(std::string_view function, std::string_view path, uint32_t line = 0) {
  if (function.empty()) function = "(anonymous)";
  return {path.empty() ? std::string(function) : formatted("{} ({})", function, base_name(path)),
          std::string(path), line};
}

// "JS:*total /srv/shop.js:12:5". The mark is the compiler's tier, and the position that of the definition.
std::optional<Spelling> v8_spelling(std::string_view text) {
  constexpr std::string_view kTags[] = {
      "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
  if (std::none_of(std::begin(kTags), std::end(kTags), [&](auto tag) { return take_prefix(text, tag); }) ||
      text.starts_with(':'))
    return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of("~^+*'"), text.size()));
  if (!take_position(text)) return in_script(text, "");
  take_position(text);
  // Both a name ("get size") and a path may hold blanks.
  size_t blank = std::min(text.find(" /"), text.find(" file://"));
  if (blank == text.npos) blank = text.rfind(' ');
  if (blank == text.npos) return in_script("", text);
  std::string_view path = text.substr(blank + 1);
  take_prefix(path, "file://");
  return in_script(text.substr(0, blank), path);
}

// "py::Ledger.total:/srv/shop.py" from -X perf, or py-spy's "total (srv/shop.py:12)".
std::optional<Spelling> python_spelling(std::string_view text) {
  if (take_prefix(text, "py::")) {
    const size_t colon = text.find(':');
    if (colon == text.npos || text.substr(colon).starts_with("::")) return std::nullopt;
    return in_script(text.substr(0, colon), text.substr(colon + 1));
  }
  const size_t open = text.ends_with(')') ? text.find(" (") : text.npos;
  if (open == text.npos) return std::nullopt;
  std::string_view path = text.substr(open + 2, text.size() - open - 3);
  const auto line = take_position(path);
  if (!line || !(path.ends_with(".py") || path.starts_with("<frozen "))) return std::nullopt;
  return in_script(text.substr(0, open), path, *line);
}

// "a.B$$Lambda$14/0x0000000800c03000.run": the number and the address differ from run to run.
std::string without_lambda_serial(std::string name) {
  constexpr std::string_view kLambda = "$$Lambda";
  const size_t lambda = name.find(kLambda), method = name.rfind('.');
  if (lambda != name.npos && method != name.npos && method > lambda)
    name.erase(lambda + kLambda.size(), method - lambda - kLambda.size());
  return name;
}

// "long com.shop.Ledger.total(int)" from the JVM; "Lcom/shop/Ledger;::total" and "com/shop/Ledger.total" from
// agents. Folded text has a colon for the semicolon.
std::optional<Spelling> java_spelling(std::string_view text) {
  const size_t open = std::min(text.find('('), text.size());
  std::string_view method = text.substr(0, open);
  const size_t blank = method.rfind(' ');
  if (blank != text.npos) {
    method.remove_prefix(blank + 1);
    if (!text.ends_with(')') || method.find('.') == text.npos || method.find("::") != text.npos)
      return std::nullopt;
  } else if (const size_t end = method.find_first_of(";:"); end != text.npos) {
    const bool is_descriptor =
        method.starts_with('L') &&
        (method[end] == ';' || method.substr(end).starts_with(":.") || method.substr(end).starts_with(":::"));
    if (!is_descriptor && method.substr(0, end).find('/') == text.npos) return std::nullopt;
    if (is_descriptor) method.remove_prefix(1);
  } else if (method.find('/') == text.npos || method.find('.', method.rfind('/')) == text.npos) {
    return std::nullopt;
  }
  const std::string dotted = absl::StrReplaceAll(
      std::string(method),
      {{"/", "."}, {";::", "."}, {":::", "."}, {"::", "."}, {";.", "."}, {":.", "."}, {";", "."}});
  return Spelling{.name = without_lambda_serial(dotted), .parameters = std::string(text.substr(open))};
}

using Spellings = std::map<StringId, Spelling>;

Spellings spellings_in(const Profile& profile) {
  Spellings spellings;
  Table<StringId, uint8_t> seen(profile.strings.size());
  for (const Frame& frame : profile.frames) {
    const bool is_jit = frame.kind == FrameKind::Jit;
    // Folded text need not mark JIT code, nor does it mark what is inlined into that.
    if (!is_jit &&
        (frame.kind != FrameKind::User || profile.modules[frame.module].build_id != StringId::Empty))
      continue;
    const uint8_t tried = is_jit ? 2 : 1;
    if (seen[frame.function] >= tried) continue;
    seen[frame.function] = tried;
    const std::string_view name = profile.strings[frame.function];
    std::optional<Spelling> spelling = v8_spelling(name);
    if (!spelling) spelling = python_spelling(name);
    if (!spelling && (is_jit || name.find("$$Lambda") != name.npos)) spelling = java_spelling(name);
    if (spelling) spellings.emplace(frame.function, std::move(*spelling));
  }
  return spellings;
}

using Overloads = std::map<std::string, std::set<std::string>>;

void respell(Profile& profile, const Spellings& spellings, const Overloads& overloads) {
  ProfileBuilder builder(std::move(profile));
  for (Frame& frame : builder.profile().frames) {
    const auto found = spellings.find(frame.function);
    if (found == spellings.end()) continue;
    const Spelling& spelling = found->second;
    const bool is_overloaded = overloads.at(spelling.name).size() > 1;
    frame.function = builder.intern(is_overloaded ? spelling.name + spelling.parameters : spelling.name);
    if (spelling.path.empty()) continue;
    frame.defined_in = builder.intern(spelling.path);
    if (frame.file == StringId::Empty) frame.file = frame.defined_in;
    if (frame.line == 0) frame.line = spelling.line;
  }
  profile = std::move(builder).finish();
}

}  // namespace

void respell_runtime_names(std::span<Profile* const> profiles) {
  std::vector<Spellings> spellings;
  Overloads overloads;
  for (const Profile* profile : profiles) {
    for (const auto& [id, spelling] : spellings.emplace_back(spellings_in(*profile)))
      overloads[spelling.name].insert(spelling.parameters);
  }
  for (size_t index = 0; index < profiles.size(); ++index)
    if (!spellings[index].empty()) respell(*profiles[index], spellings[index], overloads);
}

}  // namespace scorch
