#pragma once

#include <string>

#include "scorch/profile/profile.h"

namespace scorch {

// For people, with the unit: "12.3 ms", "4.5 MB", "1,234 cycles", "17.5 samples".
std::string weight_text(const Event& event, uint64_t weight);

// For programs, exact and bare: "12300000", "17.5".
std::string weight_number(const Event& event, uint64_t weight);

// The weight in whole units, as opposed to units of 10^-decimals.
double weight_value(const Event& event, uint64_t weight);

// What weight_number counts: "nanoseconds", "bytes", "samples", or the event's name.
std::string unit_name(const Event& event);

// What to call the event in a heading: its name, unless that would mislead, as "cpu-clock" does with waits in
// it.
std::string event_title(const Event& event);

// The value alone: "1.20 s", "4.5 MB", "1,234".
std::string total_text(const Total& total);

// "wall-time 1.20 s, page-faults 1,234"
std::string totals_line(const std::vector<Total>& totals);

// "12.3%". It says 0% and 100% only when they are exact.
std::string share_text(double share);

}  // namespace scorch
