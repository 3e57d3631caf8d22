#pragma once

#include <optional>
#include <string>

#include "scorch/profile/profile.h"

namespace scorch {

// A CPU with several kinds of core has an event for each: "cpu_core/cycles/" and "cpu_atom/cycles/". This
// gives all their samples to one event, "cycles", unless `wanted` names a kind of core.
void join_kinds_of_core(Profile& profile, const std::optional<std::string>& wanted);

// Throws Error, with what there is to choose from, unless the name means exactly one.
EventId named_event(const Profile& profile, const std::string& name);

}  // namespace scorch
