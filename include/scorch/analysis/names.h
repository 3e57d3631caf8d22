#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scorch/profile/profile.h"

namespace scorch {

// "helper" for "helper (a.c)", and "Ledger.total" for "Ledger.total (shop.py)". Other names come back whole.
std::string_view without_place(std::string_view name);

// "ns::f<int>" for "ns::f<int>(char) const". Names with no parameter list come back whole.
std::string_view without_parameters(std::string_view name);

// The name with what stands in angle brackets nested `depth` or more deep replaced by `filler`, brackets and
// all. At depth 1 that is every list of template arguments.
std::string replace_template_arguments(std::string_view name, size_t depth, std::string_view filler);

// Rust's "<a::T as Trait>::f" gives "a::T::f", and "m::<impl Trait for T>::f" gives "m::T::f".
std::string with_plain_impl(std::string_view name);

// "cycles" for "cycles:u" and "cpu_core/cycles/".
std::string_view bare_event_name(std::string_view name);

// The sampled function that a user means, who may leave out its file, then parameters, then template
// arguments, then scopes. Throws Error, with candidates or suggestions, unless there is exactly one.
StringId find_function(const Profile& profile, std::string_view name);

// Functions whose names resemble a mistyped one, best first.
std::vector<std::string> similar_functions(const Profile& profile, std::string_view name);

}  // namespace scorch
