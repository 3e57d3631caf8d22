#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace scorch::recorder {

struct ShortCommand {
  std::string text;
  bool is_title = false;  // the process wrote it over its arguments
};

// "cc1plus parser.cpp" or "postgres: checkpointer", from the text of /proc/PID/cmdline. Arguments can hold
// secrets, so it keeps only the program and the names of the files that `is_input` confirms.
ShortCommand shorten_command(std::string_view command_line,
                             const std::function<bool(std::string_view)>& is_input);

// Servers add what they are doing to their titles. This is the part that has lasted, or the newer title if
// the two share only the program.
std::string lasting_title(std::string_view older, std::string_view newer);

}  // namespace scorch::recorder
