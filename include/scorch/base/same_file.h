#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <string>

namespace scorch {

// Whether writing to `output` would replace the regular file `input`. "-" is the standard stream.
inline bool is_same_file(const std::string& input, const std::string& output) {
  struct stat from = {}, to = {};
  const bool has_input = (input == "-" ? ::fstat(STDIN_FILENO, &from) : ::stat(input.c_str(), &from)) == 0;
  return has_input && output != "-" && ::stat(output.c_str(), &to) == 0 && S_ISREG(from.st_mode) &&
         from.st_dev == to.st_dev && from.st_ino == to.st_ino;
}

}  // namespace scorch
