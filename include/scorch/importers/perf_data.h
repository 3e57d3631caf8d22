#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scorch/capture/records.h"

namespace scorch::importers {

bool is_perf_data(Bytes start);
// As from `perf record --call-graph dwarf`. Throws Error.
bool has_stack_copies(Bytes file);

struct PerfDataInput {
  Bytes file;
  std::vector<Bytes> thread_files;  // the data.N of `perf record --threads`
  uint64_t modified_ns = 0;         // when the file was last written; 0 when not known
  std::function<void(double share)> progress;
};

// Gives the sink a whole recording, in time order, on the caller's thread. Returns warnings. Throws Error.
std::vector<std::string> read_perf_data(const PerfDataInput& input, capture::RecordSink& sink);

}  // namespace scorch::importers
