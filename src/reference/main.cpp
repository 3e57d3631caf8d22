// Writes the command reference, the man page and the shell completions into the current folder.
#include "reference.h"

std::string scorch::reference::backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

int main() try {
  using namespace scorch;
  using namespace scorch::reference;
  Subcommands all;
  for (const cli::CommandInfo& info : cli::commands()) {
    all.push_back({info, info.make(), {}});
    all.back().command->declare(all.back().options);
  }
  const auto write = [&](const char* name, auto writer) {
    Output out = Output::to_path(name);
    writer(all, out);
    out.commit();
  };
  write("commands.md", write_markdown);
  write("scorch.1", write_man_page);
  write("scorch.bash", write_bash_completion);
  write("_scorch", write_zsh_completion);
} catch (const std::exception& error) {
  scorch::cli::say(error.what());
  return 1;
}
