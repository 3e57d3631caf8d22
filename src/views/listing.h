#pragma once

#include "recorded_files.h"
#include "scorch/analysis/function_costs.h"
#include "text_table.h"

namespace scorch {

// What the source and assembly listings of one function share.
struct Listing {
  const Profile& profile;
  const Event& event;
  const FunctionCosts& costs;
  const AnnotateOptions& options;
  RecordedFiles& files;

  static TextTable table(const char* place_title, const char* text_title);
  TextTable::Row row(Cost cost, std::string place, std::string text) const;
  SourceLine place_of(const Frame& frame) const {
    return {std::string(profile.strings[frame.file]), frame.line};
  }
  // Which entries to show: those with weight and a few around them, unless little is saved by that.
  std::vector<bool> entries_to_show(const std::vector<Cost>& entries, size_t context) const;
};

// Both are empty, with a note that says why, when there is nothing to list.
std::optional<TextTable> list_source(const Listing& listing);
std::optional<TextTable> list_assembly(const Listing& listing);

}  // namespace scorch
