#pragma once

#include <linux/perf_event.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scorch/base/arch.h"
#include "scorch/base/bytes.h"

namespace scorch::importers {

struct PerfEvent {
  perf_event_attr attr{};
  std::vector<uint64_t> ids;
  std::string name;
};

// All that a perf.data file says about its recording, in file or in pipe mode. Views are into the file.
struct PerfHeader {
  Bytes data;
  bool is_cut = false;
  std::vector<PerfEvent> events;
  // By path. Empty for a path that was recorded with more than one.
  std::map<std::string_view, Bytes> build_ids;
  std::string host, kernel, command;
  Arch arch = Arch::Other;
};

// Throws Error.
PerfHeader read_perf_header(Bytes file);

}  // namespace scorch::importers
