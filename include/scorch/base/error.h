#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>

#include "scorch/base/format.h"

namespace scorch {

// A failure for the user to read: the cause, then after a newline the remedy, if there is one.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command line is wrong, as opposed to the work having failed.
class UsageError : public Error {
 public:
  using Error::Error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> pattern, Args&&... args) {
  throw Error(format_packed(pattern, fmt::make_format_args(args...)));
}

std::string errno_text(int code);

// Fails with the message, a colon and errno's text.
template <class... Args>
[[noreturn]] void fail_errno(fmt::format_string<Args...> pattern, Args&&... args) {
  const int code = errno;
  throw Error(format_packed(pattern, fmt::make_format_args(args...)) + ": " + errno_text(code));
}

}  // namespace scorch
