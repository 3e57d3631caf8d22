#pragma once

#include "frame_namer.h"

namespace scorch {

// Where identical functions have been folded into one, names each use after what its caller meant to call, or
// else after all of them. The nodes' frames are indexes into `runs`, which starts with one for each location.
void name_shared_code(const Locations& locations, Table<StackId, StackNode>& nodes,
                      Table<LocationId, FrameRun>& runs, ProfileBuilder& builder);

}  // namespace scorch
