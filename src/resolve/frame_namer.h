#pragma once

#include <set>

#include "kernel_names.h"
#include "locations.h"
#include "process_table.h"

namespace scorch {

// A run of consecutive frames: a function, then those inlined into it.
struct FrameRun {
  uint32_t first = 0;
  uint32_t count = 0;
};

// Adds the frames of every location to the profile, and to `missing` the binaries that could not be found.
Table<LocationId, FrameRun> name_locations(const Locations& locations, const ProcessTable& processes,
                                           const KernelNames& kernel, ProfileBuilder& builder,
                                           std::set<std::string>& missing);

}  // namespace scorch
