#include "command.h"

#include <unistd.h>

#include <algorithm>

#include "scorch/base/files.h"
#include "scorch/base/text.h"

namespace scorch::cli {

std::vector<CommandInfo>& commands() {
  static std::vector<CommandInfo> all;
  return all;
}

void add_command(const CommandInfo& info) {
  auto& all = commands();
  all.insert(std::find_if(all.begin(), all.end(), [&](const auto& other) { return other.rank > info.rank; }),
             info);
}

void say(std::string_view message) {
  std::string text;
  for (const std::string_view line : split(message, '\n')) {
    text += (text.empty() ? "scorch: " : "  ") + printable(trim(line)) + '\n';
  }
  write_all(STDERR_FILENO, text);
}

}  // namespace scorch::cli
