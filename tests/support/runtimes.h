#pragma once

#include <unistd.h>

#include <optional>
#include <string>

#include "support/run.h"

namespace scorch::test {

// The path of a program that scripts/setup-runtimes has installed, such as ("jdk21", "java").
inline std::optional<std::string> installed_runtime(const std::string& name, const std::string& program) {
  static const std::string folder = [] {
    const std::string line =
        Sandbox{}.run(shell_quoted(source_path("scripts/setup-runtimes")) + " --where").out;
    return line.substr(0, line.find('\n'));
  }();
  if (::access((folder + '/' + name + "/.installed").c_str(), F_OK) != 0) return std::nullopt;
  return folder + '/' + name + "/bin/" + program;
}

}  // namespace scorch::test
