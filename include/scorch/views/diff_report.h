#pragma once

#include <span>

#include "scorch/analysis/gate.h"
#include "scorch/base/output.h"
#include "scorch/views/screen.h"

namespace scorch {

// A line for each side, with its name, weight and quality, and one for the change in the total.
std::vector<std::string> describe_comparison(const Comparison& comparison, std::string_view before_name,
                                             std::string_view after_name);

// "+120.0 ms (+12.0% of the earlier total; noise 40.0 ms)"
std::string describe_change(const Comparison& comparison, const Change& change);

// The regressions, or that there are none and how small a one would have shown.
std::string describe_verdict(const Comparison& comparison, const Verdict& verdict);

void write_diff_table(const Comparison& comparison, std::span<const DiffRow> rows, const Screen& screen,
                      Output& out);
void write_diff_json(const Comparison& comparison, std::span<const DiffRow> rows,
                     const std::optional<Verdict>& verdict, Output& out);

}  // namespace scorch
