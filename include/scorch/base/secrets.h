#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scorch {

// Replaces with REDACTED what looks like a secret in a command: the value of an option, an assignment or a
// header whose name suggests one, and the password in a URL. Doing it twice changes nothing more.
std::vector<std::string> without_secrets(const std::vector<std::string>& words);
// The same for a command as it is typed in a shell. Words that hold no secret keep their spelling.
std::string without_secrets(std::string_view command);

}  // namespace scorch
