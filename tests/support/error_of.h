#pragma once

#include <string>

#include "scorch/base/error.h"

namespace scorch::test {

template <class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace scorch::test
