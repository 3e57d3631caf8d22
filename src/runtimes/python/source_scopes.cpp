#include "source_scopes.h"

#include <algorithm>
#include <utility>

#include "scorch/base/text.h"

namespace scorch::runtimes::python {
namespace {

constexpr size_t kLongestPrefix = 1024;

size_t end_of_string(std::string_view source, size_t start) {
  const std::string triple(3, source[start]);
  const std::string_view quote = source.substr(start, source.substr(start).starts_with(triple) ? 3 : 1);
  for (size_t at = start + quote.size(); at < source.size(); at += source[at] == '\\' ? 2 : 1)
    if (source.substr(at).starts_with(quote)) return at + quote.size();
  return source.size();
}

// A statement goes on through brackets, strings and lines that end in a backslash.
size_t end_of_statement(std::string_view source, size_t at) {
  for (int brackets = 0; at < source.size() && (source[at] != '\n' || brackets > 0);) {
    const char c = source[at];
    if (c == '#') {
      at = source.find('\n', at);
    } else if (c == '"' || c == '\'') {
      at = end_of_string(source, at);
    } else if (c == '\\') {
      at += source.substr(at).starts_with("\\\r\n") ? 3 : 2;
    } else {
      brackets += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
      ++at;
    }
  }
  return std::min(at, source.size());
}

bool take_keyword(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word) || text.find_first_of(" \t") != word.size()) return false;
  text = trim(text.substr(word.size()));
  return true;
}

}  // namespace

SourceScopes::SourceScopes(std::string_view source) : scopes_(1, Scope{}) {
  source = without_byte_order_mark(source);
  uint32_t line = 1;
  for (size_t start = 0, end = 0; start < source.size(); start = end + 1) {
    end = end_of_statement(source, start);
    const std::string_view text = source.substr(start, end - start);
    const size_t indent = text.find_first_not_of(" \t\f\r");
    if (indent != text.npos && text[indent] != '#') add_statement(text.substr(indent), indent, line);
    line += 1 + std::ranges::count(text, '\n');
  }
}

void SourceScopes::add_statement(std::string_view text, size_t indent, uint32_t line) {
  size_t scope = statements_.empty() ? 0 : statements_.back().scope;
  while (scope != 0 && scopes_[scope].indent >= indent) scope = scopes_[scope].parent;
  if (text.starts_with('@')) {
    if (decorated_from_ == 0) decorated_from_ = line;
  } else {
    const uint32_t first_line = decorated_from_ != 0 ? std::exchange(decorated_from_, 0) : line;
    take_keyword(text, "async");
    if (const bool is_function = take_keyword(text, "def"); is_function || take_keyword(text, "class")) {
      const std::string name{text.substr(0, text.find_first_of("([: \t"))};
      scopes_.push_back({name, is_function, first_line, line, indent, scope});
      scope = scopes_.size() - 1;
    }
  }
  statements_.push_back({line, scope});
}

std::string SourceScopes::prefix_within(size_t scope) const {
  std::string prefix;
  for (; scope != 0 && prefix.size() < kLongestPrefix; scope = scopes_[scope].parent)
    prefix.insert(0, scopes_[scope].name + (scopes_[scope].is_function ? ".<locals>." : "."));
  return prefix;
}

std::string SourceScopes::qualified(std::string_view name, uint32_t first_line) const {
  if (name.starts_with('<') && name != "<module>") {  // a lambda or a comprehension
    const auto after = std::ranges::upper_bound(statements_, first_line, {}, &Statement::line);
    if (after != statements_.begin()) return prefix_within(std::prev(after)->scope) + std::string{name};
  }
  const auto scope = std::ranges::lower_bound(scopes_, first_line, {}, &Scope::body_line);
  const bool found = scope != scopes_.end() && scope->first_line <= first_line && scope->name == name;
  return (found ? prefix_within(scope->parent) : "") + std::string{name};
}

}  // namespace scorch::runtimes::python
