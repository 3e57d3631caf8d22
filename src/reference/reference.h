#pragma once

#include "command.h"
#include "scorch/base/output.h"

namespace scorch::reference {

struct Subcommand {
  cli::CommandInfo info;
  std::unique_ptr<cli::Command> command;  // owns the defaults that the options point to
  cli::Options options;
};

using Subcommands = std::vector<Subcommand>;

void write_markdown(const Subcommands& all, Output& out);
void write_man_page(const Subcommands& all, Output& out);
void write_bash_completion(const Subcommands& all, Output& out);
void write_zsh_completion(const Subcommands& all, Output& out);

// The text, with a backslash before each of the special characters.
std::string backslashed(std::string_view text, std::string_view special);

}  // namespace scorch::reference
