#pragma once

#include <string>

namespace scorch::heap {

// What to try where allocations cannot be recorded.
inline constexpr std::string_view kAlternative = "to see where it first touches memory, use: -e page-faults";

// The value of LD_PRELOAD for a recorded command: the shim, then the user's own. The shim is written to a
// file that stays, so that programs can still be started if scorch dies. Throws Error.
std::string preload_list();

// Why the shim cannot see this command's allocations, as in "it is statically linked". Empty if it can, or if
// the command cannot be found.
std::string obstacle_in(const std::string& command);

}  // namespace scorch::heap
