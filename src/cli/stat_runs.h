#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scorch/metrics/stat_session.h"

namespace scorch::cli {

struct StatRuns {
  std::vector<std::string> program;
  counters::Target target;
  uint64_t repeat = 1;  // 0 is until Ctrl-C
  std::optional<uint64_t> interval_ms;
  std::optional<uint64_t> timeout_ms;
};

// Counts each run into the session, printing intervals as they pass. Returns the program's exit status.
// Throws recorder::ExecError if it cannot be run.
int count_runs(StatRuns runs, metrics::StatSession& session, metrics::StatPrinter& printer);

}  // namespace scorch::cli
