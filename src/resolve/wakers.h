#pragma once

#include "scorch/profile/profile.h"

namespace scorch {

// Once frames have names: drops the wake-ups that came from an interrupt, whose "waker" merely had the CPU,
// takes the recorder's own frames off the rest, and puts them in time order.
void keep_true_wakers(Profile& profile);

}  // namespace scorch
