#pragma once

#include "scorch/profile/source_excerpt.h"
#include "scorch/views/annotation.h"

// What the explorer's page shares with `report` and `annotate`.
namespace scorch {

// The modules in which stacks were cut or names are missing, with their remedies. Empty if there are none.
std::string remedies_text(const Selection& selection);

// The lines of the sampled functions, and a few around them.
SourceExcerpts read_source_excerpts(const Profile& profile, const AnnotateOptions& options);

}  // namespace scorch
