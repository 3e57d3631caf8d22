#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scorch::runtimes::python {

// The classes and functions of a source file. Before 3.11 a code object knows only its own name, so this is
// what tells Ledger.total from Basket.total.
class SourceScopes {
 public:
  explicit SourceScopes(std::string_view source);

  // As __qualname__ has it. The name is left alone unless the source defines it at that line.
  std::string qualified(std::string_view name, uint32_t first_line) const;

 private:
  struct Scope {
    std::string name;
    bool is_function;
    uint32_t first_line;  // of its decorators
    uint32_t body_line;
    size_t indent;
    size_t parent;
  };
  struct Statement {
    uint32_t line;
    size_t scope;  // the one that it opens, or else the innermost that it is in
  };
  void add_statement(std::string_view text, size_t indent, uint32_t line);
  std::string prefix_within(size_t scope) const;

  std::vector<Scope> scopes_;  // the first is the module
  std::vector<Statement> statements_;
  uint32_t decorated_from_ = 0;
};

}  // namespace scorch::runtimes::python
