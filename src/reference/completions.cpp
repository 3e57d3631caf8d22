#include <absl/strings/str_join.h>

#include "reference.h"
#include "scorch/base/shell_word.h"
#include "scorch/base/text.h"

namespace scorch::reference {
namespace {

// What a shell can offer for a value, in the words of completion.bash and of zsh.
struct Offer {
  std::string bash, zsh;
};

Offer offer_for(const cli::Option& option) {
  if (!option.choices.empty()) {
    const std::string words = absl::StrJoin(option.choices, " ");
    return {"words " + words, "(" + words + ")"};
  }
  const std::string& kind = option.is_operand() ? option.names : option.value_name;
  for (const char* path : {"FILE", "FILES", "PATH", "BEFORE", "AFTER"}) {
    if (kind == path) return {"files", "_files"};
  }
  if (kind == "DIR") return {"folders", "_files -/"};
  if (kind == "PIDS" || kind == "TIDS") return {"pids", "_pids"};
  return {"nothing", " "};
}

void write_zsh_option(const cli::Option& option, Output& out) {
  const auto write_spec = [&](const std::string& spec) { out.print(" \\\n      {}", shell_word(spec)); };
  const char* repeats = option.repeats() ? "*" : "";
  if (option.is_operand()) {
    write_spec(formatted("{}:{}:{}", repeats, option.names, offer_for(option).zsh));
    return;
  }
  const std::string help = backslashed(option.help, "[]\\");
  for (const std::string_view name : split(option.names, ',')) {
    write_spec(option.is_flag()
                   ? formatted("{}[{}]", name, help)
                   : formatted("{}{}{}[{}]:{}:{}", repeats, name, name.starts_with("--") ? '=' : '+', help,
                               option.value_name, offer_for(option).zsh));
  }
}

}  // namespace

void write_bash_completion(const Subcommands& all, Output& out) {
  out.write("# bash completion for scorch\n\n_scorch_commands='");
  for (const Subcommand& each : all) out.print("{} ", each.info.name);
  out.write("help'\n\n_scorch_describe() {\n  case $1 in\n");
  for (const auto& [info, command, options] : all) {
    std::string flags, values;
    std::string operand = info.measures_program ? "program" : "nothing";
    for (const cli::Option& option : options) {
      if (option.is_operand()) {
        operand = offer_for(option).bash;
        continue;
      }
      for (const std::string_view name : split(option.names, ',')) {
        if (option.is_flag()) {
          flags += formatted("{} ", name);
        } else {
          values += formatted(" [{}]={}", name, shell_word(offer_for(option).bash));
        }
      }
    }
    out.print("    {}) flags='{}--help' operand={} values=({} ) ;;\n", info.name, flags, shell_word(operand),
              values);
  }
  out.write("    help) operand=\"words $_scorch_commands\" ;;\n  esac\n}\n\n");
  out.write(
#include "completion.bash.inc"
  );
}

void write_zsh_completion(const Subcommands& all, Output& out) {
  out.write("#compdef scorch\n\nlocal -a subcommands=(\n");
  for (const Subcommand& each : all) {
    out.print("  {}\n", shell_word(formatted("{}:{}", each.info.name, each.info.summary)));
  }
  out.write(
      ")\nif (( CURRENT == 2 )); then\n"
      "  _describe command subcommands || compadd -- help --help --version\n  return\nfi\n"
      "shift words\n(( CURRENT-- ))\ncase $words[1] in\n  help) _describe command subcommands ;;\n");
  for (const auto& [info, command, options] : all) {
    out.print("  {})\n    _arguments -s -S '--help[Print the help]'", info.name);
    for (const cli::Option& option : options) write_zsh_option(option, out);
    if (info.measures_program)
      out.write(" \\\n      '(-)1:program: _command_names -e' '*::argument: _normal'");
    out.write("\n    ;;\n");
  }
  out.write("esac\n");
}

}  // namespace scorch::reference
