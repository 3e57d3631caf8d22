#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace scorch::perf {

// An event that the kernel names the same on every CPU.
struct GenericEvent {
  std::string name;
  std::string alias;
  uint32_t type = 0;
  uint64_t config = 0;
};

std::vector<GenericEvent> generic_events();
// The name is in lower case. Cache events have many more spellings than generic_events() lists.
std::optional<GenericEvent> find_generic_event(std::string_view name);

}  // namespace scorch::perf
