#pragma once

#include <array>
#include <string>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

enum class Grouping : uint8_t { Function, Line, Module, Thread, Process };
inline constexpr std::array kGroupingNames{"function", "line", "module", "thread", "process"};

// The row of samples that have no frame at all.
inline constexpr std::string_view kNoStackName = "[no stack]";

struct HotRow {
  std::string name;
  uint64_t self = 0;
  uint64_t total = 0;  // a sample counts once, however often the row is on its stack

  // Where the row is, as far as the grouping says.
  StringId function{};
  StringId file{};
  ModuleId module{};
  std::string module_name = {};
  bool inlined = false;
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t parent_pid = -1;  // of a process
  uint64_t elapsed_ns = 0;  // of a process whose start and end are both known
};

// Hottest self first. The rows' `self` adds up to the event's weight. Files and modules go by their base
// names, with as many folders as tell two of one name apart.
std::vector<HotRow> hot_rows(const Profile& profile, EventId event, Grouping grouping);

// Equal for the frames that share a row in the table of functions.
Table<FrameId, uint32_t> number_functions(const Profile& profile);

// The functions next to one on the stacks. Their `total` is the weight of the samples in which that call is
// on the stack, and the heaviest comes first.
struct Neighbours {
  HotRow function;
  std::vector<HotRow> callers;
  std::vector<HotRow> callees;
};

Neighbours find_neighbours(const Profile& profile, EventId event, StringId function);

}  // namespace scorch
