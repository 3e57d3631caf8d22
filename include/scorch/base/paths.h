#pragma once

#include <string>
#include <string_view>

#include "scorch/base/unique_fd.h"

namespace scorch {

// With its last slash, so that a name can follow: "/a/" for "/a/b", and "./" for "b".
std::string folder_of(std::string_view path);

// A link in /proc, such as the one behind /dev/stdout, names an open file and not a path.
bool names_a_descriptor(std::string_view path);

// The kernel adds " (deleted)" to the path of a mapped file that is gone.
std::string_view without_deleted_mark(std::string_view path);

// For a file that will be renamed to `path` once it is whole.
std::string temporary_name_for(std::string_view path);

// TMPDIR, or else /tmp.
std::string temporary_folder();

// A private file in the temporary folder, which is gone once it is closed. Throws Error.
UniqueFd open_nameless_file();

}  // namespace scorch
