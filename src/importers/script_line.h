#pragma once

// The kinds of line that `perf script` prints. Any column may be missing, since -F chooses them.
// Lines come without trailing blanks, and the results are views into them.

#include <cstdint>
#include <optional>
#include <string_view>

namespace scorch::importers {

// COMM PID/TID [CPU] TIME: PERIOD EVENT: REST
struct HeaderLine {
  std::string_view comm, event;
  std::string_view rest;  // a tracepoint's payload, the sampled frame, or a PERF_RECORD_ line
  int32_t pid = -1, tid = -1;
  uint16_t cpu = UINT16_MAX;
  std::optional<uint64_t> time_ns, period;
};

// ADDRESS SYMBOL+0xOFFSET (MODULE)
struct FrameLine {
  uint64_t address = 0;
  std::string_view symbol, module;
  bool inlined = false;
};

// FILE:LINE, under the frame that it belongs to.
struct SourceLine {
  std::string_view file;  // empty when perf did not know
  uint32_t line = 0;
  bool inlined = false;
};

std::optional<HeaderLine> parse_timed_header(std::string_view line);
// Much other text passes for one of these, so it counts only if frames follow.
std::optional<HeaderLine> parse_untimed_header(std::string_view line);
// Accepts a frame without a module only if it is laid out as perf does it.
std::optional<FrameLine> parse_frame_line(std::string_view line);
std::optional<SourceLine> parse_source_line(std::string_view line);

// Whether other columns come before an address, as in a sample that has neither a stack nor a time.
bool has_columns_before_address(std::string_view line);
// Whether the line is such a sample, and its last column is the address.
bool ends_in_address_column(std::string_view line);
// Whether a frame is laid out as a sample without a stack is, when no other column is printed.
bool is_frame_of_its_own(std::string_view line);
// Source code, registers and the like, which add nothing to a profile.
bool is_extra_detail(std::string_view line);

// The part of HeaderLine::rest that may be a frame.
std::string_view sampled_frame_text(std::string_view rest);

// Where a message from perf itself starts in the line; npos if there is none.
size_t find_perf_message(std::string_view line);

}  // namespace scorch::importers
