#pragma once

#include <optional>
#include <string>

namespace scorch {

// The folder that an XDG variable names, or else `in_home` under HOME. Empty if that is another user's or is
// not there, as under sudo and for a service's user.
std::optional<std::string> user_folder(const char* variable, std::string_view in_home);

// Makes the folder and its parents. False unless it is then one that only this user can write in.
bool make_private_folder(const std::string& path);

// A private folder of that name among this user's caches, with its last slash. Empty if there can be none.
std::optional<std::string> cache_folder(std::string_view name);

}  // namespace scorch
