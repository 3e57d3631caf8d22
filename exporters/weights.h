#pragma once

#include <string>

#include "scorch/profile/profile.h"

namespace scorch::exporters {

// What a weight counts, for formats that take only whole numbers: the event's name, "samples", or for
// fractional input "samples_x100".
std::string whole_weight_name(const Event& event);

// The weight of one sample, or 0 when it varies or is not known.
uint64_t usual_period(const Event& event);

}  // namespace scorch::exporters
