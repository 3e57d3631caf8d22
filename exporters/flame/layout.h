#pragma once

#include "picture.h"

// The rules of the still picture. layout.js applies the same ones to each view in a browser.
namespace scorch::exporters {

// The longest start of printable text that fits so many monospace cells.
std::string_view start_that_fits(std::string_view text, size_t cells);
// The text, or its start and an ellipsis.
std::string cut_to(std::string_view text, size_t cells);
// A name gives up its parameters, trait, template arguments and outer scopes before its end is cut.
std::string fitted_name(const std::string& name, size_t cells);

// A line of the picture: one depth, or a band that stands for several.
struct Row {
  size_t depth;
  size_t folded;
};

// `covered` is the share of the width that each depth fills. A tall picture keeps its first rows and those
// where stacks end, and folds the rest.
std::vector<Row> plan_rows(const std::vector<double>& covered);

// A stretch of callees that are too narrow to draw. Left blank, it would pass for their caller's own time.
struct Crowd {
  uint64_t start;
  uint64_t width;
  uint32_t caller_depth;
};

// `drawn` is in preorder.
std::vector<Crowd> find_crowds(const std::vector<Box>& drawn, PictureKind kind);

}  // namespace scorch::exporters
