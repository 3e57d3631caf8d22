#pragma once

// The lines of the stack dumps that bpftrace, bcc and DTrace print. The results are views into them.

#include <cstdint>
#include <optional>
#include <string_view>

namespace scorch::importers {

// bpftrace prints "@MAP[KEY, KEY]: COUNT", where a key that is a stack breaks the line at each frame.
// One line may both open and close an entry.
struct MapLine {
  std::optional<std::string_view> opens;  // the map's name, with its @
  std::string_view keys;
  std::optional<uint64_t> count;  // closes the entry
};

// bcc ends a stack with "- NAME (PID)", or with "NAME [PID]" in stackcount.
struct TaskLine {
  std::string_view name;
  int32_t pid = -1;
};

// "SYMBOL+OFFSET", "MODULE`SYMBOL+0xOFFSET", "ADDRESS SYMBOL+OFFSET (MODULE)" or "SYMBOL [MODULE]".
struct DumpFrame {
  uint64_t address = 0;
  std::string_view symbol;  // empty when it has no name
  std::string_view module;
  bool is_marked_kernel = false;
};

// These take a line without its outer blanks.
std::optional<MapLine> parse_map_line(std::string_view line);
std::optional<TaskLine> parse_task_line(std::string_view line);
DumpFrame parse_dump_frame(std::string_view line);
// What the tools print before their stacks.
bool is_dump_banner(std::string_view line);

// Whether a line, with its indentation, is one that only these dumps have.
bool is_dump_landmark(std::string_view line);

}  // namespace scorch::importers
